/** Removes the items that match from a list, and returns them. */
export function takeWhere<Item>(list: Item[], matches: (item: Item) => boolean): Item[] {
  const all = list.splice(0);
  for (const item of all) if (!matches(item)) list.push(item);
  return all.filter(matches);
}
