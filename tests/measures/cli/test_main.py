"""What every command shares: its help, its errors and how it ends."""

import os
import signal
import subprocess
import sys

import pytest

from measures.cli import COMMANDS
from tests.locations import CASES
from tests.parts import until

HITCOUNT = [sys.executable, "-m", "measures.cli"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["count"], "nothing to count"),
        (["count", "a", "(b"], "query 2: bad query at character 1"),
        (["count", "a", "--unit", "line"], "not a unit"),
        (["count", "a", "-s", "absent"], 'no index "absent"'),
        (["count", "--file", "absent.txt"], "absent.txt"),
        (["index", "absent.jsonl"], "absent.jsonl"),
        (["index", "a", "b"], "--name"),
        (["index", "a", "--name", "builtin"], "cannot name an index"),
        (["index", "a", "--jobs", "0"], "--jobs"),
        (["cuont"], "invalid choice"),
    ],
)
def test_bad_input_gets_one_line(hitcount, arguments, cause):
    run = hitcount(*arguments)
    assert (run.status > 0, run.out, run.err.count("\n")) == (True, "", 1)
    assert cause in run.err


def test_a_folder_that_cannot_be_written_is_named(hitcount, tmp_path):
    (tmp_path / "file").touch()
    run = hitcount("index", CASES / "documents.jsonl", "--name", tmp_path / "file" / "index")
    assert (run.status, run.err.count("\n")) == (1, 1)
    assert str(tmp_path / "file") in run.err


@pytest.mark.parametrize("command", COMMANDS)
def test_every_help_has_an_example(hitcount, capsys, command):
    with pytest.raises(SystemExit):
        hitcount(command, "--help")
    assert f"\n  hitcount {command}" in capsys.readouterr().out.partition("examples:")[2]


def test_a_closed_pipe_ends_quietly(named):
    command = [*HITCOUNT, "count", "-s", "documents", *["vitamin"] * 3000]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.close()
        assert process.stderr.read().count(b"\n") == 1


@pytest.mark.skipif(os.name == "nt", reason="Windows cannot send Ctrl-C to one process")
def test_ctrl_c_ends_a_build_with_one_line(tmp_path):
    command = [*HITCOUNT, "index", "-", "--name", tmp_path / "index"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdin.write(b"more than a pipe holds, so the build is reading\n" * 5000)
        process.stdin.flush()
        until((tmp_path / "index").exists)
        process.send_signal(signal.SIGINT)
        assert process.communicate(timeout=60)[1] == b"error: interrupted\n"
    assert (process.returncode, list(tmp_path.iterdir())) == (130, [])


@pytest.mark.parametrize("command", ["ngrams", "collocates", "neighbours"])
def test_a_command_that_needs_the_words_asks_for_an_index(hitcount, command):
    run = hitcount(command, "dog", "-s", CASES / "bing-2009-counts.tsv")
    assert (run.status, "Use an index" in run.err) == (2, True)


@pytest.mark.parametrize(
    "command", [["score", "dog", "cat"], ["evaluate", "mc28"], ["compare", "mc28", "-s", "builtin"]]
)
def test_recording_never_drops_a_measure_in_silence(named, hitcount, tmp_path, command):
    command = [*command, "-s", "documents", "--format", "tsv"]
    plain, recorded = hitcount(*command), hitcount(*command, "--record", tmp_path / "run.tsv")
    assert ("similarity" in plain.out, "similarity" in recorded.out) == (True, False)
    assert ("leaves out" in plain.err, "leaves out" in recorded.err) == (False, True)
