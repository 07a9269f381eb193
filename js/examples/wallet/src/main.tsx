import { createRoot } from 'react-dom/client';
import { createScanner } from 'stealthscan';
import { loadConfig } from './config';
import { App } from './ui/App';
import { NoticeView } from './ui/controls';
import { explainError } from './words';
import './styles/base.css';
import './styles/wallet.css';

const root = createRoot(document.getElementById('root') as HTMLElement);
try {
  const [scanner, config] = await Promise.all([createScanner(), loadConfig()]);
  root.render(<App scanner={scanner} config={config} />);
} catch (error) {
  root.render(
    <div className="splash" role="alert">
      <NoticeView notice={explainError(error)}>
        <button type="button" onClick={() => location.reload()}>
          Reload
        </button>
      </NoticeView>
    </div>,
  );
}
