import { scanSpans, split } from '../../peers/parallel.js';
import { connect } from '../../peers/transport.js';
import { report } from './report.js';

report((chain) => scanSpans(connect(chain.rpc), { chain, tag: 'legacy', spans: split(chain) }));
