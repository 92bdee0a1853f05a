export function mailboxNames(name, count = 1) {
  return count === 1 ? [name] : Array.from({ length: count }, (_, index) => `${name}-${index}`);
}
