import { sentence } from "../format/words.ts";

const maxEntries = 20;
const maxCharacters = 500;

export function byId<Element extends HTMLElement = HTMLElement>(id: string): Element {
  return document.getElementById(id) as Element;
}

export function element<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  properties: Partial<HTMLElementTagNameMap[Tag]>,
): HTMLElementTagNameMap[Tag] {
  return Object.assign(document.createElement(tag), properties);
}

/** A list's entry: a body, and a note under it. */
export function entry(text: string, note: string): { item: HTMLLIElement; note: HTMLElement } {
  const item = element("li", {});
  const noteElement = element("p", { className: "hint", textContent: note });
  const textContent = text.length > maxCharacters ? `${text.slice(0, maxCharacters)}…` : text;
  item.append(element("p", { textContent }), noteElement);
  return { item, note: noteElement };
}

/** Keeps only the latest few. */
export function addToList(id: string, item: HTMLLIElement): void {
  const list = byId(id);
  list.prepend(item);
  list.children[maxEntries]?.remove();
}

/** Shows what goes wrong at the top of the page, until the next attempt. */
export async function attempt(work: () => Promise<unknown>): Promise<void> {
  const problem = byId("problem");
  problem.hidden = true;
  try {
    await work();
  } catch (error) {
    Object.assign(problem, { hidden: false, textContent: sentence((error as Error).message) }).scrollIntoView(false);
  }
}

export function onSubmit(id: string, submit: (fieldOf: (name: string) => string) => Promise<unknown>): void {
  const form = byId<HTMLFormElement>(id);
  form.onsubmit = (event) => {
    event.preventDefault();
    const fields = new FormData(form);
    void attempt(() => submit((name) => String(fields.get(name))));
  };
}
