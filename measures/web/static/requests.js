// Asking the JSON API. Every request is a GET, so that its address can also serve as a download.

let current = new AbortController();

/** Leave the requests of an earlier view, which makes the server stop its work on them. */
export function abandonRequests() {
  current.abort();
  current = new AbortController();
}

/** Return `?name=value&…` without the empty values. A list repeats its name. */
export function address(parameters) {
  const pairs = Object.entries(parameters).flatMap(([name, value]) =>
    [value].flat().map((each) => [name, each]),
  );
  return `?${new URLSearchParams(pairs.filter(([, value]) => value))}`;
}

/** Return a route's JSON, or throw an error whose message is fit to show. */
export async function get(route, parameters = {}, signal = current.signal) {
  const response = await fetch(`/api/${route}${address(parameters)}`, { signal }).catch(() => {
    throw new Error(
      "The server does not answer. Check that `hitcount serve` is still running, and try again.",
    );
  });
  if (response.ok) return response.json();
  const failed = { error: "The server could not answer this. Its terminal may say why." };
  throw new Error((await response.json().catch(() => failed)).error);
}
