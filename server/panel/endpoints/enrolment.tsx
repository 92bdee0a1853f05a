import { Alert, Anchor, Code, Stack, Text } from "@mantine/core";
import { QRCodeSVG } from "qrcode.react";
import type { ReactNode } from "react";
import { useSites } from "../data/directory.ts";
import type { Change } from "../data/use-change.ts";
import { countField, durationField } from "../forms/basic-fields.tsx";
import { openForm } from "../forms/form-dialog.tsx";
import { siteField } from "../forms/name-inputs.tsx";
import { useSite } from "../session/use-site.ts";
import { showSecret } from "../ui/secret.tsx";

const ownComputer = /^(localhost|127\..*|0\.0\.0\.0|\[::1?\])$/;

export function useEnrol(): () => void {
  const [site] = useSite();
  const sites = useSites().data ?? [];
  return () =>
    openForm({
      title: "Enrol devices",
      intro: "A device trades the code for its own key, and joins the site.",
      fields: {
        site: siteField({ label: "Site", required: true }),
        maxUses: countField({ label: "Number of devices", placeholder: "1" }),
        lifetime: durationField({ label: "Valid for", placeholder: "7d" }),
      },
      initial: { site: sites.length === 1 ? sites[0]?.name : site },
      verb: "Create code",
      submit: async (box, enrollmentCode) => showCode(await box.admin.createEnrollmentCode({ enrollmentCode })),
    });
}

/** For a device that has lost its key. It keeps its feed, routes and subscriptions. */
export function enrolAgain(endpoint: string): Change {
  return async (box) => showCode(await box.admin.createEnrollmentCode({ enrollmentCode: { endpoint } }), endpoint);
}

function showCode({ code }: { code: string }, name?: string): undefined {
  const link = new URL(`device.html#${new URLSearchParams({ code, ...(name && { name }) })}`, location.href);
  showSecret(name ? `Enrolment code for ${name}` : "Enrolment code", code, <DemoLink link={link} />);
}

function DemoLink({ link }: { link: URL }): ReactNode {
  return (
    <Stack align="center" gap="xs">
      <QRCodeSVG value={link.href} size={208} marginSize={4} title="QR code of the demo device's link" />
      <Text size="sm" ta="center">
        Scan it with a phone, or{" "}
        <Anchor href={link.href} target="_blank" inherit>
          open the demo device
        </Anchor>{" "}
        here. Your own app takes the code below.
      </Text>
      {ownComputer.test(link.hostname) && (
        <Alert color="gray" w="100%">
          A phone cannot reach {link.hostname}. Start the server with <Code>--host</Code> and this computer's network
          address, and open the panel there.
        </Alert>
      )}
    </Stack>
  );
}
