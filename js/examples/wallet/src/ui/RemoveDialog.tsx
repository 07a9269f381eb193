import type { Account } from '../accounts';
import { Dialog, type DialogProps, Form } from './controls';

interface Props extends DialogProps {
  account: Account;
  onRemove: (account: Account) => Promise<void>;
}

export function RemoveDialog({ account, onRemove, ...dialog }: Props) {
  return (
    <Dialog title={`Remove ${account.name}?`} {...dialog}>
      <Form
        action={account.key ? 'Erase its payments' : 'Take it off the list'}
        onSubmit={() => onRemove(account).then(dialog.onClose)}
      >
        <p>
          {account.key
            ? 'This erases its saved payments from this browser. The money stays on the chain, but payments older than the server’s history can be found again only with packs.'
            : 'It is locked, so its saved payments are kept. They show again when you add its keys.'}
        </p>
      </Form>
    </Dialog>
  );
}
