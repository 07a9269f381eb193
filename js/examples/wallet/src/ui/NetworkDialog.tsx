import { useState } from 'react';
import type { Network } from '../config';
import { Dialog, type DialogProps, Field, Form } from './controls';

const fields: { name: keyof Network; label: string; hint?: string; required?: true }[] = [
  { name: 'rpc', label: 'RPC server', hint: 'It learns nothing of your keys or payments.', required: true },
  { name: 'packs', label: 'Packs', hint: 'Optional. A URL for ledgers that RPC has dropped.' },
  {
    name: 'transfers',
    label: 'Index of transfers',
    hint: 'Optional. Amounts come from here. It learns nothing of your addresses, but you trust it about money.',
  },
  { name: 'contract', label: 'Announcer contract', required: true },
  { name: 'passphrase', label: 'Network passphrase', required: true },
  {
    name: 'accountRpc',
    label: 'Account server',
    hint: 'Optional. An RPC server for sending and withdrawing. It learns the addresses that you use it for.',
  },
  {
    name: 'assets',
    label: 'Assets',
    hint: 'Optional. What to count beside XLM, each as CODE:ISSUER. Capitals matter.',
  },
  {
    name: 'store',
    label: 'Store name',
    hint: 'Each name, contract and network keeps its own payments.',
    required: true,
  },
];

interface Props extends DialogProps {
  network: Network;
  defaults: Network;
  onSave: (network: Network) => Promise<void>;
}

export function NetworkDialog({ network, defaults, onSave, ...dialog }: Props) {
  const [typed, setTyped] = useState<Partial<Network>>({});

  async function save(text: (name: string) => string) {
    const next = { ...network };
    for (const { name } of fields) next[name] = text(name);
    await onSave({ ...next, contract: next.contract.toUpperCase() });
    dialog.onClose();
  }
  return (
    <Dialog title="Network" {...dialog}>
      <Form action="Save" onSubmit={save}>
        <p className="hint">These are saved in this browser. Changing them erases no payment.</p>
        {fields.map((field) => (
          <Field
            key={field.name}
            {...field}
            value={typed[field.name] ?? network[field.name]}
            onChange={({ target }) => setTyped({ ...typed, [field.name]: target.value })}
          />
        ))}
        <button type="button" onClick={() => setTyped(defaults)}>
          Fill in the defaults
        </button>
      </Form>
    </Dialog>
  );
}
