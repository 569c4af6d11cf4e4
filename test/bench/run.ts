import { execFile } from 'node:child_process';

/** Runs a script as npm would, less the build. */
export function run(script: string, ...args: string[]) {
  return new Promise<{ status: unknown; stdout: string; stderr: string }>((resolve) =>
    execFile(process.execPath, ['--import', 'tsx', script, ...args], (error, stdout, stderr) =>
      resolve({ status: error?.code ?? 0, stdout, stderr }),
    ),
  );
}
