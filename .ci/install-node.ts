// Installs a major version of Node from conda-forge, and prints the folder of its programs.
import { installFromCondaForge } from "../server/cli/conda.ts";

const programs = await installFromCondaForge("nodejs", `=${process.argv[2]}`);
if (!programs) throw new Error("Install micromamba or conda, to get Node from conda-forge.");
console.log(programs);
