import type { Account, Label } from '../accounts';
import { Dialog, type DialogProps, Field, Form } from './controls';

interface Props extends DialogProps {
  account: Account;
  onSave: (account: Account, label: Label) => Promise<void>;
}

export function FirstDayField({ since }: { since?: string | undefined }) {
  return (
    <Field
      label="First day"
      name="since"
      type="date"
      defaultValue={since?.includes('-') ? since : undefined}
      hint="Optional. The day that it was made, or earlier. The wallet then knows when it has checked everything."
    />
  );
}

export function EditDialog({ account, onSave, onClose }: Props) {
  async function save(text: (name: string) => string) {
    await onSave(account, {
      metaAddress: account.metaAddress,
      name: text('name'),
      since: text('since') || account.since,
    });
    onClose();
  }
  return (
    <Dialog title={`Edit ${account.name}`} onClose={onClose}>
      <Form action="Save" onSubmit={save}>
        <Field label="Name" name="name" maxLength={40} defaultValue={account.name} required />
        {account.key && <FirstDayField since={account.since} />}
      </Form>
    </Dialog>
  );
}
