// Notices within seconds that the service has stopped answering, and that it is back.

import { pause } from "./api.js";

const EVERY = 2000;
const PATIENCE = 3000;

// A proxy answers 502 to 504 in the place of a service that does not.
const answers = () =>
  fetch("healthz", { cache: "no-store", signal: AbortSignal.timeout(PATIENCE) }).then(
    (response) => response.status < 502,
    () => false,
  );

export async function watchService(banner, recovered) {
  for (;;) {
    await pause(EVERY);
    if (document.hidden) continue;
    const alive = await answers();
    if (alive === banner.hidden) continue;
    banner.hidden = alive;
    if (alive) recovered();
  }
}
