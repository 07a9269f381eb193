import { useState } from 'react';
import { type Key, type Scanner, SIGNING_MESSAGE } from 'stealthscan';
import { type Account, find } from '../accounts';
import { AddressField, CopyButton, Dialog, type DialogProps, Field, Form } from './controls';
import { FirstDayField } from './EditDialog';

const ways = { view: 'Viewing key', file: 'Key file', signature: 'Signature' };
type Way = keyof typeof ways;

/** The library refuses a larger file, so there is no need to read all of one. */
const MAX_FILE_SIZE = 8 << 20;
const MOST_SHOWN = 10;

interface Props extends DialogProps {
  scanner: Scanner;
  /** The account to unlock, if it is not a new one. */
  locked: Account | undefined;
  onAdd: (keys: Key[], name: string) => Promise<void>;
}

export function AddAccountDialog({ scanner, locked, onAdd, ...dialog }: Props) {
  const [way, setWay] = useState<Way>('view');
  /** Keys whose meta-addresses the user did not type, and has yet to compare. */
  const [derived, setDerived] = useState<{ keys: Key[]; name: string }>();

  async function readKeys(text: (name: string) => string, data: FormData): Promise<Key[]> {
    // A real wallet gets this from its signer, such as Freighter's signMessage(SIGNING_MESSAGE).
    if (way === 'signature') return [scanner.deriveIdentity(text('signature'))];
    if (way === 'view') {
      // This checks the two, and spells the meta-address as snapshots do.
      return scanner.readKeyFile(JSON.stringify({ metaAddress: text('metaAddress'), viewingKey: text('viewingKey') }));
    }
    const bytes = new Uint8Array(await (data.get('file') as File).slice(0, MAX_FILE_SIZE + 1).arrayBuffer());
    return scanner.readKeyFile(bytes, { passphrase: data.get('passphrase') as string });
  }

  async function add(keys: Key[], name: string) {
    await onAdd(keys, name);
    dialog.onClose();
  }

  async function submit(text: (name: string) => string, form: HTMLFormElement) {
    const keys = await readKeys(text, new FormData(form));
    if (locked && !find(keys, locked)) throw new Error(`Those are not the keys of ${locked.name}.`);
    for (const key of keys) key.since = text('since') || key.since;
    if (locked || way === 'view') await add(keys, text('name'));
    else setDerived({ keys, name: text('name') });
  }

  // The other ways' fields are hidden and not removed, so they keep what was typed.
  const only = (shown: Way) => ({ hidden: way !== shown, disabled: way !== shown });
  return (
    <Dialog title={locked ? `Unlock ${locked.name}` : 'Add an account'} {...dialog}>
      <div className="choice" hidden={Boolean(derived)}>
        {Object.entries(ways).map(([name, label]) => (
          <button key={name} type="button" aria-pressed={way === name} onClick={() => setWay(name as Way)}>
            {label}
          </button>
        ))}
      </div>
      <Form action={locked ? 'Unlock' : 'Add'} onSubmit={submit} hidden={Boolean(derived)}>
        <fieldset {...only('view')}>
          <AddressField
            label="Meta-address"
            name="metaAddress"
            placeholder="st:xlm:…"
            required
            defaultValue={locked && scanner.withChecksum(locked.metaAddress)}
            readOnly={Boolean(locked)}
          />
          <Field
            label="Viewing key"
            name="viewingKey"
            type="password"
            hint="It can see payments, and not spend them."
            required
          />
        </fieldset>
        <fieldset {...only('file')}>
          <Field
            label="Key file or Wraith recovery kit"
            name="file"
            type="file"
            hint="Only its viewing keys are used."
            required
          />
          <Field label="Passphrase" name="passphrase" type="password" hint="For a recovery kit." />
        </fieldset>
        <fieldset {...only('signature')}>
          <Field
            label="Signature"
            name="signature"
            type="password"
            hint="Your Stellar wallet’s signature of Wraith’s message, in hex or base64. It can spend."
            required
          />
          <CopyButton text={SIGNING_MESSAGE}>Copy the message to sign</CopyButton>
        </fieldset>
        <fieldset hidden={Boolean(locked)} disabled={Boolean(locked)}>
          <Field label="Name" name="name" maxLength={40} />
          <FirstDayField />
        </fieldset>
        <p className="hint">Keys stay in this tab. They are never saved or sent.</p>
      </Form>
      {derived && (
        <Form action="It is mine" onSubmit={() => add(derived.keys, derived.name)} onBack={() => setDerived(undefined)}>
          <p>
            Compare this with the meta-address that you have given out, whatever its capitals.
            {way === 'signature' && ' Any signature gives some account, so a wrong one shows only here.'}
          </p>
          {derived.keys.slice(0, MOST_SHOWN).map(({ metaAddress }) => (
            <code key={metaAddress} className="well">
              {scanner.withChecksum(metaAddress)}
            </code>
          ))}
          {derived.keys.length > MOST_SHOWN && <p>And {derived.keys.length - MOST_SHOWN} more.</p>}
        </Form>
      )}
    </Dialog>
  );
}
