import type { Scanner } from 'stealthscan';
import { encode } from 'uqr';
import type { Account } from '../accounts';
import { CopyButton, Dialog, type DialogProps } from './controls';

function QrCode({ text, label }: { text: string; label: string }) {
  const { data, size } = encode(text, { ecc: 'M', border: 4 });
  const squares = data.flatMap((row, y) => row.map((isDark, x) => (isDark ? `M${x} ${y}h1v1h-1z` : '')));
  return (
    <svg className="qr" viewBox={`0 0 ${size} ${size}`} shapeRendering="crispEdges" role="img" aria-label={label}>
      <rect width={size} height={size} fill="#fff" />
      <path d={squares.join('')} fill="#000" />
    </svg>
  );
}

interface Props extends DialogProps {
  scanner: Scanner;
  accounts: readonly Account[];
}

export function ReceiveDialog({ scanner, accounts, onClose }: Props) {
  return (
    <Dialog title="Receive" onClose={onClose}>
      <p className="hint">
        {accounts.length > 0
          ? 'Give a sender your meta-address. Each payment to it goes to a new account. Its capitals guard against typing mistakes, so keep them.'
          : 'Add or unlock an account first.'}
      </p>
      {accounts.map(({ name, metaAddress, demo }) => {
        const published = scanner.withChecksum(metaAddress);
        return (
          <div key={metaAddress} className="well">
            <div className="heading">
              <b>{name}</b>
              <CopyButton text={published}>
                Copy<span className="unseen"> the meta-address of {name}</span>
              </CopyButton>
            </div>
            <QrCode text={published} label={`QR code of the meta-address of ${name}`} />
            <code>{published}</code>
            {demo && <p className="hint">Its keys are public. Never send it real funds.</p>}
          </div>
        );
      })}
    </Dialog>
  );
}
