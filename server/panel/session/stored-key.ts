// The key lasts as long as the tab. A change of key reloads the page, so nothing that one key saw is shown to the next.

const keyItem = "messagebox.key";

export function storedKey(): string | null {
  return sessionStorage.getItem(keyItem);
}

export function storeKey(key: string): void {
  sessionStorage.clear();
  sessionStorage.setItem(keyItem, key);
}

export function forgetKey(): void {
  sessionStorage.clear();
}

export function signOut(): void {
  forgetKey();
  location.replace(location.pathname);
}

/** Takes the key out of a link that ends in `#key=…`, whether it opens the page or is pasted into an open one. */
export function acceptSignInLinks(): void {
  takeKeyFromAddress();
  addEventListener("popstate", () => takeKeyFromAddress() && location.reload());
}

function takeKeyFromAddress(): boolean {
  const key = /^#key=(.+)/.exec(location.hash)?.[1];
  if (!key) return false;
  history.replaceState(null, "", location.pathname);
  storeKey(key);
  return true;
}
