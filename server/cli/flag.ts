import { Option } from "commander";

/** Every flag has a variable: `--http-port` is `MESSAGEBOX_HTTP_PORT`. */
export function flag(flags: string, description: string): Option {
  const option = new Option(flags, description);
  return option.env(`MESSAGEBOX_${option.name().replaceAll("-", "_").toUpperCase()}`);
}
