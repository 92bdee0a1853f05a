import { useSessionStorage } from "@mantine/hooks";
import { useSession } from "./session.ts";

/** The site in view, or empty for the whole account. A site manager's is always its own. */
export function useSite(): [site: string, choose: (site: string) => void] {
  const { server } = useSession();
  const [chosen, choose] = useSessionStorage({
    key: "messagebox.site",
    defaultValue: "",
    getInitialValueInEffect: false,
  });
  return [server.site || chosen, choose];
}

/** All that the key covers, in words, for the pages that the site in view does not narrow. */
export function useReach(): string {
  const { server } = useSession();
  return server.site ? `the site ${server.site}` : "the whole account";
}
