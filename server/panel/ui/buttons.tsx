import { Button } from "@mantine/core";
import { Plus } from "lucide-react";
import type { ReactNode } from "react";

interface ButtonProps {
  onClick: () => void;
  children: string;
}

export function AddButton(props: ButtonProps): ReactNode {
  return <Button leftSection={<Plus size={16} />} {...props} />;
}

export function PlainButton(props: ButtonProps): ReactNode {
  return <Button variant="default" {...props} />;
}

export function SectionButton(props: ButtonProps): ReactNode {
  return <Button variant="default" size="xs" {...props} />;
}
