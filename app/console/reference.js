// Starts Swagger UI on the service's OpenAPI document.

import { session } from "./session.js";
import { isDark } from "./theme.js";

// The commands that it shows can then be shared, and seen over a shoulder.
const STAND_IN = "YOUR_KEY";

function withOwnKey(request) {
  if (session.key && request.headers.Authorization === `Bearer ${STAND_IN}`) {
    request.headers.Authorization = `Bearer ${session.key}`;
  }
  return request;
}

document.documentElement.classList.toggle("dark-mode", isDark());
document.getElementById("signed-in").hidden = !session.key;
const viewer = SwaggerUIBundle({
  url: "openapi.json",
  dom_id: "#reference",
  deepLinking: true,
  defaultModelsExpandDepth: 0,
  showExtensions: true,
  showMutatedRequest: false,
  validatorUrl: null,
  requestInterceptor: withOwnKey,
  onComplete: () => session.key && viewer.preauthorizeApiKey("apiKey", STAND_IN),
});
