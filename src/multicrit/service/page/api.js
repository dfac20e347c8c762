// Calls to the server. The key stays in this module, so it is gone when the tab closes or reloads.

let key = "";

export class KeyNeeded extends Error {}

export function useKey(value) {
  key = value;
}

/** `values` go in the query of a GET or a DELETE, and otherwise in the body. */
export async function call(method, path, values = {}) {
  const headers = key ? { Authorization: `Bearer ${key}` } : {};
  const request = { method, headers };
  if (method === "GET" || method === "DELETE") {
    path += `?${new URLSearchParams(values)}`;
  } else {
    headers["Content-Type"] = "application/json";
    request.body = JSON.stringify(values);
  }
  const response = await fetch(path, request).catch(() => {
    throw new Error("The server does not answer. Is it still running?");
  });
  if (response.ok) return response.json();
  if (response.status === 401) throw new KeyNeeded(key ? "That is not the server's key." : "");
  const problem = await response.json().catch(() => ({ detail: `The server answered ${response.status}.` }));
  throw new Error(problem.detail);
}
