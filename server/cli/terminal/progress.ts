import yoctoSpinner from "yocto-spinner";

/** Work that ends sooner shows nothing. */
const patienceMs = 500;

export type Report = (status: string) => void;

/** Shows a spinner with the latest status while long work runs, if standard error is a terminal. */
export async function withProgress<Result>(status: string, work: (report: Report) => Promise<Result>): Promise<Result> {
  // A command that listens for Ctrl-C ends by itself. For any other, the spinner must bring the cursor back.
  const spinner = yoctoSpinner({ handleSignals: process.listenerCount("SIGINT") === 0 });
  let latest = status;
  const timer = setTimeout(() => process.stderr.isTTY && spinner.start(latest), patienceMs);
  try {
    return await work((text) => {
      latest = text;
      if (spinner.isSpinning) spinner.text = text;
    });
  } finally {
    clearTimeout(timer);
    spinner.stop();
  }
}
