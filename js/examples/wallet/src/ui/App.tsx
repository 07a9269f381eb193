import { useState } from 'react';
import type { Inbox, InboxPayment, Key, Scanner } from 'stealthscan';
import { type Account, find, useAccounts, viewOnly } from '../accounts';
import type { Config } from '../config';
import { useInbox } from '../inbox';
import { useNetwork } from '../network';
import { payerOf } from '../send';
import { statusOf } from '../words';
import { Accounts } from './Accounts';
import { AddAccountDialog } from './AddAccountDialog';
import { NetworkDialog } from './NetworkDialog';
import { Notices } from './Notices';
import { Payments } from './Payments';
import { Race } from './Race';
import { ReceiveDialog } from './ReceiveDialog';
import { RemoveDialog } from './RemoveDialog';
import { SendDialog } from './SendDialog';
import { Summary } from './Summary';
import { WithdrawDialog } from './WithdrawDialog';

type DialogName = 'network' | 'add' | 'remove' | 'send' | 'receive' | 'withdraw';

export function App({ scanner, config }: { scanner: Scanner; config: Config }) {
  const { network, change, unsaved: networkUnsaved } = useNetwork(scanner, config.network);
  const { accounts, keys, add, drop, unsaved } = useAccounts(scanner, config.demo);
  const { inbox, snapshot, error, retry } = useInbox(scanner, network, keys);

  const [chosen, choose] = useState('');
  const [dialog, setDialog] = useState<DialogName | undefined>(network.rpc ? undefined : 'network');
  /** What the dialogs are about. */
  const [account, setAccount] = useState<Account>();
  const [payment, setPayment] = useState<InboxPayment>();
  /** The public accounts that this page has paid from. */
  const [payers, setPayers] = useState(() => (config.demo ? [payerOf(config.demo.payerSecret).publicKey()] : []));

  const unlocked = accounts.filter(({ key }) => key);
  const selected = find(unlocked, { metaAddress: chosen });
  const shown = selected ? [selected] : unlocked;
  const addresses = new Set(shown.map(({ metaAddress }) => metaAddress));
  const payments = snapshot?.payments.filter(({ metaAddress }) => addresses.has(metaAddress)) ?? [];
  const recipients = snapshot?.recipients.filter(({ metaAddress }) => addresses.has(metaAddress)) ?? [];
  const status = statusOf({ snapshot, error, hasNetwork: Boolean(network.rpc), hasKeys: keys.length > 0 });

  const dialogProps = (name: DialogName) => ({
    open: dialog === name,
    onClose: () => setDialog((current) => (current === name ? undefined : current)),
  });
  const askAbout = (name: DialogName) => (about?: Account) => {
    setAccount(about);
    setDialog(name);
  };
  function openedInbox(): Inbox {
    if (!inbox) throw error ?? new Error('Choose a network first.');
    return inbox;
  }
  async function addKeys(added: Key[], name: string) {
    // This throws unless each viewing key is its meta-address's.
    await openedInbox().add(added.map(viewOnly));
    add(added, name);
    void navigator.storage?.persist();
  }
  async function remove(removed: Account) {
    if (removed.key) await openedInbox().remove(removed.metaAddress);
    drop(removed);
  }
  const refresh = async () => openedInbox().refreshBalances();

  return (
    <>
      <header>
        <img src="icon.svg" alt="" width="36" height="36" />
        <h1>
          stealthscan <span>example wallet</span>
        </h1>
      </header>
      <main>
        <Summary
          title={selected?.name ?? 'All accounts'}
          status={status}
          snapshot={snapshot}
          recipients={recipients}
          payments={payments}
          hasBalances={Boolean(network.accountRpc)}
          onAction={setDialog}
        >
          <Notices
            snapshot={snapshot}
            error={error}
            accounts={accounts}
            unsaved={unsaved || networkUnsaved}
            onRetry={retry}
            onUnlock={askAbout('add')}
          />
        </Summary>
        <Accounts
          accounts={accounts}
          selected={selected}
          payments={snapshot?.payments ?? []}
          onSelect={choose}
          onAdd={askAbout('add')}
          onRemove={askAbout('remove')}
        />
        <Payments
          payments={payments}
          status={status}
          accounts={shown}
          hasBalances={Boolean(network.accountRpc)}
          onRefresh={refresh}
          onWithdraw={(about) => {
            setPayment(about);
            setDialog('withdraw');
          }}
        />
        <Race network={network} keys={keys} />
      </main>

      <NetworkDialog {...dialogProps('network')} network={network} defaults={config.network} onSave={change} />
      <AddAccountDialog {...dialogProps('add')} scanner={scanner} locked={account} onAdd={addKeys} />
      <RemoveDialog {...dialogProps('remove')} account={account} onRemove={remove} />
      <ReceiveDialog {...dialogProps('receive')} accounts={shown} />
      <SendDialog
        {...dialogProps('send')}
        scanner={scanner}
        network={network}
        demoSecret={config.demo?.payerSecret}
        onSent={(payer) => setPayers([...payers, payer])}
      />
      {payment && (
        <WithdrawDialog
          key={payment.stealthAddress}
          {...dialogProps('withdraw')}
          scanner={scanner}
          network={network}
          payment={payment}
          payers={payers}
          identity={find(accounts, payment)?.key}
          payments={snapshot?.payments ?? []}
          onWithdrawn={refresh}
        />
      )}
    </>
  );
}
