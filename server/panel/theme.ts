import { createTheme } from "@mantine/core";

// The content security policy refuses <style> elements. So the theme's variables are in panel.css, and the panel
// does without what Mantine builds from such elements: scroll locks, AppShell, grids and responsive props.
export const theme = createTheme({
  primaryColor: "indigo",
  respectReducedMotion: true,
  components: {
    Modal: {
      defaultProps: { lockScroll: false, closeOnClickOutside: false, closeButtonProps: { "aria-label": "Close" } },
    },
    Drawer: { defaultProps: { lockScroll: false, closeButtonProps: { "aria-label": "Close" } } },
    Badge: { defaultProps: { variant: "light", radius: "sm" } },
    Paper: { defaultProps: { withBorder: true } },
    InputWrapper: { defaultProps: { inputWrapperOrder: ["label", "input", "error", "description"] } },
  },
});
