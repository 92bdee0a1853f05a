import { lookup } from "node:dns/promises";
import { BlockList, isIP, type LookupFunction } from "node:net";
import ipaddr from "ipaddr.js";
import { invalid, quote, Refusal } from "../base/refusal.ts";
import { checkLimit } from "../mailbox/limits.ts";

const globalUnicast = ipaddr.IPv6.parseCIDR("2000::/3");

/** Keeps listeners away from the server's own network, unless the operator has opened an address to them. */
export class Destinations {
  readonly #addresses = new BlockList();
  readonly #hosts = new Set<string>();

  /** Each entry is an address, a range such as `10.1.0.0/16`, or a host name. */
  constructor(allowed: readonly string[]) {
    for (const entry of allowed) {
      const [address = "", bits] = entry.split("/");
      if (isIP(address) && (bits === undefined || ipaddr.isValidCIDR(entry))) {
        this.#addresses.addSubnet(address, Number(bits ?? (isIP(address) === 6 ? 128 : 32)), familyOf(address));
      } else if (/^([\w-]+\.)*[a-z][\w-]*$/i.test(entry)) {
        this.#hosts.add(entry.toLowerCase());
      } else {
        throw new Error(
          `--listener-allow takes addresses, ranges such as 10.1.0.0/16, and host names, not ${quote(entry)}.`,
        );
      }
    }
  }

  allows(host: string, address: string): boolean {
    const parsed = ipaddr.process(address);
    const isPublic = parsed.range() === "unicast" && (parsed instanceof ipaddr.IPv4 || parsed.match(globalUnicast));
    return isPublic || this.#hosts.has(host) || this.#addresses.check(address, familyOf(address));
  }

  /** For an admin's URL, so that a mistake shows at once. A name that does not resolve yet passes. */
  async checkUrl(typed: string): Promise<string> {
    checkLimit("bytes in the url", Buffer.byteLength(typed), "urlBytes");
    const url = URL.parse(typed);
    if (!url || !/^https?:$/.test(url.protocol)) throw invalid("url must look like https://example.com/hook");
    if (url.username || url.password) throw invalid("url must not hold a password; verify each request's signature");
    this.checkLiteral(url);
    const found = isIP(hostOf(url)) ? [] : await lookup(url.hostname, { all: true }).catch(() => []);
    if (found.length > 0) this.#keepAllowed(url.hostname, found);
    return url.href;
  }

  /** An address in a URL is connected to without a look-up. */
  checkLiteral(url: URL): void {
    const address = hostOf(url);
    if (isIP(address)) this.#keepAllowed(address, [{ address }]);
  }

  /** A socket connects only to what this returns, so a name that changes its address gains nothing. */
  readonly lookup: LookupFunction = (host, options, callback) => {
    lookup(host, { ...options, all: true })
      .then((found) => this.#keepAllowed(host, found))
      .then(
        (allowed) => (options.all ? callback(null, allowed) : callback(null, allowed[0].address, allowed[0].family)),
        (error: Error) => callback(error, []),
      );
  };

  #keepAllowed<Found extends { address: string }>(host: string, found: readonly Found[]): [Found, ...Found[]] {
    const [first, ...others] = found.filter(({ address }) => this.allows(host, address));
    if (first) return [first, ...others];
    throw new Refusal(
      "PERMISSION_DENIED",
      `${quote(host)} is a private, loopback or link-local address; a listener may use it only if the server's --listener-allow names it`,
    );
  }
}

function familyOf(address: string): "ipv4" | "ipv6" {
  return isIP(address) === 6 ? "ipv6" : "ipv4";
}

function hostOf({ hostname }: URL): string {
  return hostname.replace(/^\[|\]$/g, "");
}
