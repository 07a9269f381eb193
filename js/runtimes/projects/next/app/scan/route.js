import * as api from 'stealthscan';
import * as wraith from 'stealthscan/wraith/legacy';
import { exercise } from '../../scenario.mjs';

export async function POST(request) {
  const job = await request.json();
  const running = exercise({ api, wraith, store: () => api.fileStore(job.store) }, job);
  return Response.json(await running.catch((error) => ({ error: error.stack })));
}
