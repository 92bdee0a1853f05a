import { TextInput } from "@mantine/core";
import { Search } from "lucide-react";
import type { ReactNode } from "react";

interface SearchBoxProps {
  label: string;
  value: string;
  onChange: (value: string) => void;
}

export function SearchBox({ label, value, onChange }: SearchBoxProps): ReactNode {
  return (
    <TextInput
      type="search"
      aria-label={label}
      placeholder={label}
      leftSection={<Search size={16} />}
      value={value}
      onChange={(event) => onChange(event.target.value)}
      flex="1 1 14rem"
      maw={420}
    />
  );
}
