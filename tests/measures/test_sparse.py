from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from measures.sparse import Vectors

WIDTH = 12
cells = st.lists(st.tuples(st.integers(0, WIDTH - 1), st.integers(0, 100)), max_size=8)


def vectors_of(rows):
    columns, values = np.array([cell for row in rows for cell in row], int).reshape(-1, 2).T
    return Vectors.of([len(row) for row in rows], columns, values)


def dense(vectors):
    table = np.zeros((len(vectors), WIDTH))
    for at in range(len(vectors)):
        assert len(set(vectors[at].columns)) == len(vectors[at].columns)
        table[at, vectors[at].columns] = vectors[at].values
    return table


def by_column(row, combine):
    return np.array([combine([0, *(v for c, v in row if c == at)]) for at in range(WIDTH)])


@given(cells, cells)
def test_weighted_sums_are_those_of_dense_vectors(first, second):
    owners, rows, weights = np.array([0, 0, 2, 2]), np.array([0, 1, 0, 1]), np.array([2, 0.5, 0, 1])
    found = vectors_of([first, second]).sums(owners, rows, weights, 4)
    a, b = by_column(first, sum), by_column(second, sum)
    assert np.array_equal(dense(found), [2 * a + b / 2, 0 * a, b, 0 * a])


@given(cells)
def test_a_repeated_column_can_keep_its_largest_value(row):
    found = vectors_of([row]).without_repeats(keeps_largest=True)
    assert np.array_equal(dense(found), [by_column(row, max)])


@given(st.lists(cells, min_size=4, max_size=4), st.lists(st.integers(0, 3)))
def test_chosen_vectors_are_joined_in_the_order_chosen(rows, numbers):
    vectors = vectors_of(rows).without_repeats()
    found = Vectors.concatenate([vectors.take(numbers), Vectors.empty(1), vectors])
    table = dense(vectors)
    assert np.array_equal(dense(found), [*table[numbers], np.zeros(WIDTH), *table])


@settings(max_examples=15)
@given(st.lists(cells, min_size=25, max_size=25))
def test_products_have_the_same_bits_alone_and_in_a_matrix(rows):
    vectors = vectors_of(rows).without_repeats().normalize()
    left, right = np.array(list(product(range(25), repeat=2))).T
    table = dense(vectors)
    products = table[left] * table[right]
    lengths = [float(any(value for _, value in row)) for row in rows]
    assert np.square(table).sum(axis=1) == pytest.approx(lengths)
    for method, expected in (
        (vectors.dot_products, products.sum(1)),
        (vectors.largest_products, products.max(1)),
    ):
        assert method(left, right).tolist() == expected.tolist()
        assert method(left[::7], right[::7]).tolist() == expected[::7].tolist()


def test_many_scattered_pairs_are_shared_among_threads_and_keep_their_order():
    chance = np.random.default_rng(0)
    table = chance.integers(0, 3, (300, WIDTH))
    vectors = Vectors.of([WIDTH] * 300, np.tile(np.arange(WIDTH), 300), table.ravel())
    left, right = chance.integers(0, 300, (2, 3000))
    assert np.array_equal(
        vectors.dot_products(left, right), (table[left] * table[right]).sum(axis=1)
    )
