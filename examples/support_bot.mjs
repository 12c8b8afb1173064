// A downstream bot that needs nothing but fetch (Node 18 or later). Start `nightfold serve`, then:
//
//   export NIGHTFOLD_API_KEY=$(cat .nightfold/serve.key)
//   node examples/support_bot.mjs emma "I'm allergic to peanuts."
//   node examples/support_bot.mjs emma "Which snack box should I order?"
//
// NIGHTFOLD_URL and NIGHTFOLD_API_KEY name the service. It asks the OpenAI-compatible endpoint in OPENAI_BASE_URL,
// with OPENAI_MODEL and OPENAI_API_KEY. Without one it prints the prompt that it would send.

const { NIGHTFOLD_URL = "http://127.0.0.1:8420", NIGHTFOLD_API_KEY } = process.env;
const { OPENAI_BASE_URL, OPENAI_API_KEY, OPENAI_MODEL = "gpt-4o-mini" } = process.env;

async function post(base, path, key, body) {
  const response = await fetch(base.replace(/\/$/, "") + path, {
    method: "POST",
    headers: { "Content-Type": "application/json", ...(key && { Authorization: `Bearer ${key}` }) },
    body: JSON.stringify(body),
  }).catch(() => {
    throw new Error(`Cannot reach ${base}. Is it running?`);
  });
  if (!response.ok) throw new Error(`${path} answered ${response.status}: ${await response.text()}`);
  return response.json();
}

const nightfold = (path, body) => post(NIGHTFOLD_URL, path, NIGHTFOLD_API_KEY, body);

async function reply(user_id, question) {
  const context = await nightfold("/v1/context", { user_id, query: question });
  const system = { role: "system", content: `You help the customers of a grocery shop.\n\n${context.text}` };
  const exchange = [{ role: "user", content: question }];

  if (OPENAI_BASE_URL) {
    const request = { model: OPENAI_MODEL, messages: [system, ...exchange] };
    const { message } = (await post(OPENAI_BASE_URL, "/chat/completions", OPENAI_API_KEY, request)).choices[0];
    exchange.push(message);
    console.log(message.content);
  } else {
    console.log("OPENAI_BASE_URL is not set. This is the prompt that would be sent:");
    for (const { role, content } of [system, ...exchange]) console.log(`\n[${role}]\n${content}`);
  }
  // Without wait=true the call returns as soon as the messages are durable.
  await nightfold("/v1/messages?wait=true", { user_id, session_id: "support", messages: exchange });
}

const [user = "emma", question = "Which snack box should I order?"] = process.argv.slice(2);
reply(user, question).catch((error) => {
  console.error(error.message);
  process.exitCode = 1;
});
