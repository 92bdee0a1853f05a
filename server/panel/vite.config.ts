import { defineConfig } from "vite";

export default defineConfig({
  // Relative, so that a proxy can serve the panel under any path.
  base: "./",
  logLevel: "warn",
  resolve: { tsconfigPaths: true },
  build: {
    outDir: "../../dist/panel",
    emptyOutDir: true,
    // The content security policy allows no data: URLs.
    assetsInlineLimit: 0,
    chunkSizeWarningLimit: 1000,
    reportCompressedSize: false,
    rolldownOptions: {
      input: ["index.html", "device.html"],
      // React libraries start with "use client", which means nothing in a browser.
      checks: { moduleLevelDirective: false },
    },
  },
});
