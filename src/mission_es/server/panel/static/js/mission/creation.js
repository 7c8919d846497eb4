// Asking the server for a new mission, so that a repeat after a lost reply makes no second one.

import { send } from "../core/api.js";
import { drafts } from "../core/drafts.js";
import { link, navigateTo } from "../core/route.js";
import { toast } from "../parts/toast.js";

const MAX_TITLE = 200;
/** The draft that holds the latest request without a reply, with its idempotency key. */
const UNANSWERED = "unanswered request";

/** Start a mission, and go to its page. The goal's first line is its title. */
export async function createMission(goal, options) {
  const firstLine = goal.trim().split("\n")[0].replace(/^#+ /, "");
  const title = [...firstLine].slice(0, MAX_TITLE).join("");
  const request = { title, description: goal, ...options };
  const earlier = drafts.get(UNANSWERED);
  const isRepeat = JSON.stringify(earlier?.request) === JSON.stringify(request);
  const key = isRepeat ? earlier.key : crypto.getRandomValues(new Uint32Array(4)).join("-");
  drafts.set(UNANSWERED, { request, key });
  try {
    const { id } = await send("/missions", request, { headers: { "Idempotency-Key": key } });
    drafts.drop(UNANSWERED);
    navigateTo(link(`/missions/${id}`));
  } catch (error) {
    if (!error.transient) drafts.set(UNANSWERED, earlier);
    else error.message += " Sending the same goal again starts no second mission.";
    throw error;
  }
  if (earlier && !isRepeat) {
    toast(`Started. "${earlier.request.title}" got no reply, and may be running too.`, "warn");
  }
}
