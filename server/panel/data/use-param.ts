import { useSearchParams } from "react-router";

/** State that lives in the address, so that it survives a reload and the back button. */
export function useParam(name: string): [value: string, set: (value: string | null) => void] {
  const [params, setParams] = useSearchParams();

  function set(value: string | null): void {
    const next = new URLSearchParams(params);
    if (value) next.set(name, value);
    else next.delete(name);
    setParams(next, { replace: true });
  }

  return [params.get(name) ?? "", set];
}
