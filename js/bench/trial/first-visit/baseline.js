import { createMatcher } from '../../peers/baseline.js';
import { pages, scanPages } from '../../peers/paging.js';
import { connect } from '../../peers/transport.js';
import { report } from './report.js';

report((chain) => scanPages(pages(connect(chain.rpc), chain), createMatcher(chain.keys, 'legacy', 'events')));
