// The login's CSRF token. The server tells it only once, since any program on another port of this
// host can be sent the cookie. It is kept in IndexedDB, so that clearing local storage ends no login.

const [DATABASE, STORE, KEY] = ["mission", "login", "csrf token"];

let token = null;

/** Make one request of the store. It resolves to nothing if the browser has storage switched off. */
async function inStore(mode, makeRequest) {
  let database;
  try {
    database = await new Promise((resolve, reject) => {
      const opening = indexedDB.open(DATABASE);
      opening.onupgradeneeded = () => opening.result.createObjectStore(STORE);
      opening.onsuccess = () => resolve(opening.result);
      opening.onerror = reject;
    });
    const transaction = database.transaction(STORE, mode);
    const request = makeRequest(transaction.objectStore(STORE));
    await new Promise((oncomplete, onabort) => Object.assign(transaction, { oncomplete, onabort }));
    return request.result;
  } catch {
    return undefined;
  } finally {
    database?.close();
  }
}

export const csrfToken = () => token;

/** Take up the stored token, which another tab may have replaced. */
export async function loadCsrfToken() {
  token = (await inStore("readonly", (store) => store.get(KEY))) ?? token;
}

export async function storeCsrfToken(value) {
  token = value;
  await inStore("readwrite", (store) => store.put(value, KEY));
}
