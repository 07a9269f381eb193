import { isRunning, type Send } from '../sending';
import type { Withdrawing } from '../withdrawals';
import { NoticeView } from './controls';

interface Props {
  send: Send | undefined;
  withdrawals: Readonly<Record<string, Withdrawing>>;
  onShowSend: () => void;
  onShowWithdrawal: (stealthAddress: string) => void;
}

const withdrawalWords = { running: 'is under way', done: 'has gone through', failed: 'needs your attention' };

function sendWords(send: Send): string {
  if (isRunning(send)) return 'is under way';
  return send.stage === 'sent' ? 'has gone through' : 'needs your attention';
}

/** Money on its way stays in sight while its dialog is closed. */
export function Pending({ send, withdrawals, onShowSend, onShowWithdrawal }: Props) {
  return (
    <>
      {send && (
        <NoticeView notice={{ text: `A send ${sendWords(send)}.` }}>
          <button type="button" className="small" onClick={onShowSend}>
            Show<span className="unseen"> the send</span>
          </button>
        </NoticeView>
      )}
      {Object.entries(withdrawals).map(([address, { stage }]) => (
        <NoticeView key={address} notice={{ text: `A withdrawal ${withdrawalWords[stage]}.` }}>
          <button type="button" className="small" onClick={() => onShowWithdrawal(address)}>
            Show<span className="unseen"> the withdrawal</span>
          </button>
        </NoticeView>
      ))}
    </>
  );
}
