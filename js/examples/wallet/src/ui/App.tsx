import { useMemo, useState } from 'react';
import type { Inbox, Key, Scanner } from 'stealthscan';
import { type Account, canSpend, find, type Label, useAccounts, viewOnly } from '../accounts';
import { keypairOf } from '../chain';
import type { Config } from '../config';
import { holdingOf } from '../holdings';
import { useInbox } from '../inbox';
import { assetsOf, useNetwork } from '../network';
import { useSend } from '../sending';
import { useWithdrawals } from '../withdrawals';
import { statusOf } from '../words';
import { Accounts } from './Accounts';
import { AddAccountDialog } from './AddAccountDialog';
import { EditDialog } from './EditDialog';
import { NetworkDialog } from './NetworkDialog';
import { Notices } from './Notices';
import { Payments } from './Payments';
import { Pending } from './Pending';
import { Race } from './Race';
import { ReceiveDialog } from './ReceiveDialog';
import { RemoveDialog } from './RemoveDialog';
import { SendDialog } from './SendDialog';
import { Summary } from './Summary';
import { WithdrawDialog } from './WithdrawDialog';

/** A dialog exists only while it is open, so each opening has a clean form, and no secret stays in the page. */
type OpenDialog =
  | { name: 'network' | 'send' | 'receive' }
  | { name: 'add'; locked: Account | undefined }
  | { name: 'edit' | 'remove'; account: Account }
  | { name: 'withdraw'; stealthAddress: string };

export function App({ scanner, config }: { scanner: Scanner; config: Config }) {
  const { network, change, unsaved: networkUnsaved } = useNetwork(scanner, config.network);
  const { accounts, keys, add, edit, drop, unsaved } = useAccounts(scanner, config.demo);
  const { inbox, snapshot, error, retry } = useInbox(scanner, network, keys);
  const send = useSend(network);
  const { withdrawals, begin, dismiss } = useWithdrawals(network);

  const [chosen, choose] = useState('');
  const [dialog, setDialog] = useState<OpenDialog | undefined>(network.rpc ? undefined : { name: 'network' });
  const demoSecret = config.demo?.payerSecret;
  /** The public accounts that this page has paid from. */
  const [payers, setPayers] = useState(() => (demoSecret ? [keypairOf(demoSecret).publicKey()] : []));

  const allPayments = snapshot?.payments;
  const allHoldings = useMemo(() => {
    const assets = assetsOf(network);
    return (allPayments ?? []).map((payment) => holdingOf(payment, assets));
  }, [allPayments, network]);
  const unlocked = accounts.filter(({ key }) => key);
  const selected = find(unlocked, { metaAddress: chosen });
  const shown = selected ? [selected] : unlocked;
  const holdings = allHoldings.filter(({ payment }) => find(shown, payment));
  const recipients = snapshot?.recipients.filter((recipient) => find(shown, recipient)) ?? [];
  const status = statusOf({ snapshot, error, hasNetwork: Boolean(network.rpc), hasKeys: keys.length > 0 });

  function openedInbox(): Inbox {
    if (!inbox) throw error ?? new Error('Choose a network first.');
    return inbox;
  }
  async function addKeys(added: Key[], name: string) {
    await openedInbox().add(added.map((key) => viewOnly(key, key.since?.toString())));
    add(added, name);
    // Otherwise a browser that is short of room may delete the payments.
    void navigator.storage?.persist();
  }
  async function editAccount(account: Account, label: Label) {
    const recipient = find(snapshot?.recipients ?? [], account);
    const startsInGap = (recipient?.gaps[0]?.[0] ?? Infinity) < (recipient?.covered[0]?.[0] ?? 0);
    if (account.key && label.since && label.since !== account.since) {
      await openedInbox().add(viewOnly(account.key, label.since));
      // Adding moves a start only earlier. One that was too early has left a gap, which only a rescan ends.
      if (startsInGap) await openedInbox().rescan(account.metaAddress, { since: new Date(label.since) });
    }
    edit(label);
  }
  async function remove(removed: Account) {
    if (removed.key) await openedInbox().remove(removed.metaAddress);
    drop(removed);
  }
  const showWithdrawal = (stealthAddress: string) => setDialog({ name: 'withdraw', stealthAddress });

  function dialogView(open: OpenDialog) {
    const onClose = () => setDialog((current) => (current === open ? undefined : current));
    switch (open.name) {
      case 'network':
        return <NetworkDialog onClose={onClose} network={network} defaults={config.network} onSave={change} />;
      case 'add':
        return <AddAccountDialog onClose={onClose} scanner={scanner} locked={open.locked} onAdd={addKeys} />;
      case 'edit':
        return <EditDialog onClose={onClose} account={open.account} onSave={editAccount} />;
      case 'remove':
        return <RemoveDialog onClose={onClose} account={open.account} onRemove={remove} />;
      case 'receive':
        return <ReceiveDialog onClose={onClose} scanner={scanner} accounts={shown} />;
      case 'send': {
        const onBegun = (payer: string) => setPayers([...payers, payer]);
        return <SendDialog {...{ onClose, scanner, network, send, demoSecret, onBegun }} />;
      }
      case 'withdraw': {
        const holding = allHoldings.find(({ payment }) => payment.stealthAddress === open.stealthAddress);
        const identity = holding && find(accounts, holding.payment)?.key;
        if (!holding || !canSpend(identity)) return null;
        return (
          <WithdrawDialog
            {...{ network, holding, payers, demoSecret }}
            payments={allPayments ?? []}
            withdrawing={withdrawals[open.stealthAddress]}
            onWithdraw={(plan, sponsor) => void begin(plan, { scanner, identity, sponsor })}
            onClose={() => {
              dismiss(open.stealthAddress);
              onClose();
            }}
          />
        );
      }
    }
  }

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
          {...{ status, snapshot, recipients, holdings }}
          hasIndex={Boolean(network.transfers)}
          onAction={(name) => setDialog({ name })}
        >
          <Notices
            {...{ snapshot, error, accounts }}
            unsaved={unsaved || networkUnsaved}
            onRetry={retry}
            onUnlock={(locked) => setDialog({ name: 'add', locked })}
            onNothingOlder={(account, ledger) => edit({ ...account, since: String(ledger) })}
          >
            {!dialog && (
              <Pending
                {...{ send, withdrawals }}
                onShowSend={() => setDialog({ name: 'send' })}
                onShowWithdrawal={showWithdrawal}
              />
            )}
          </Notices>
        </Summary>
        <Accounts
          {...{ accounts, selected }}
          holdings={allHoldings}
          onSelect={choose}
          onAdd={(locked) => setDialog({ name: 'add', locked })}
          onChange={(name, account) => setDialog({ name, account })}
        />
        <Payments {...{ holdings, status }} accounts={shown} onWithdraw={showWithdrawal} />
        <Race network={network} keys={keys} />
      </main>
      {dialog && dialogView(dialog)}
    </>
  );
}
