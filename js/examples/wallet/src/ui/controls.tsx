// The parts that every panel and dialog is made of.
import {
  type ComponentProps,
  type HTMLAttributes,
  type KeyboardEvent,
  type ReactNode,
  useId,
  useLayoutEffect,
  useRef,
  useState,
} from 'react';
import { explainError, type Notice } from '../words';

export function NoticeView({ notice, children }: { notice: Notice; children?: ReactNode }) {
  return (
    <div className="notice">
      <div>
        <p>{notice.text}</p>
        {notice.detail && (
          <details>
            <summary>Details</summary>
            {notice.detail}
          </details>
        )}
      </div>
      {children}
    </div>
  );
}

export function CopyButton({ text, children }: { text: string; children: ReactNode }) {
  const [outcome, setOutcome] = useState<string>();
  async function copy() {
    try {
      await navigator.clipboard.writeText(text);
      setOutcome('Copied');
      setTimeout(setOutcome, 2000);
    } catch {
      setOutcome('Could not copy');
    }
  }
  return (
    <button type="button" className="small" aria-live="polite" onClick={copy}>
      {outcome ?? children}
    </button>
  );
}

export interface DialogProps {
  onClose: () => void;
}

/** It is open for as long as it is mounted. */
export function Dialog({ title, onClose, children }: DialogProps & { title: string; children: ReactNode }) {
  const dialog = useRef<HTMLDialogElement>(null);
  const id = useId();
  useLayoutEffect(() => {
    const element = dialog.current;
    element?.showModal();
    // Closing it before it leaves the page gives the focus back.
    return () => element?.close();
  }, []);
  return (
    <dialog ref={dialog} className="card" aria-labelledby={id} onClose={onClose}>
      <div className="heading">
        <h2 id={id}>{title}</h2>
        <button type="button" className="small" onClick={() => dialog.current?.close()}>
          Close
        </button>
      </div>
      {children}
    </dialog>
  );
}

interface Labelling {
  label: string;
  hint?: string;
}

function Labelled({
  label,
  hint,
  control,
}: Labelling & { control: (props: HTMLAttributes<HTMLElement>) => ReactNode }) {
  const id = useId();
  return (
    <div className="field">
      <label htmlFor={id}>{label}</label>
      {control({ id, 'aria-describedby': hint && `${id}hint`, spellCheck: false, autoCapitalize: 'off' })}
      {hint && (
        <p id={`${id}hint`} className="hint">
          {hint}
        </p>
      )}
    </div>
  );
}

export function Field({ label, hint, ...input }: Labelling & ComponentProps<'input'>) {
  return <Labelled label={label} hint={hint} control={(props) => <input {...props} {...input} />} />;
}

/** It wraps, so that all of an address can be checked. Enter submits, as in any other field. */
export function AddressField({ label, hint, ...input }: Labelling & ComponentProps<'textarea'>) {
  function onKeyDown(event: KeyboardEvent<HTMLTextAreaElement>) {
    if (event.key !== 'Enter') return;
    event.preventDefault();
    event.currentTarget.form?.requestSubmit();
  }
  return (
    <Labelled label={label} hint={hint} control={(props) => <textarea {...props} {...input} onKeyDown={onKeyDown} />} />
  );
}

const takeFocus = (element: HTMLElement | null): void => element?.focus();

interface FormProps {
  action: string;
  /** `text` gives a field's value, trimmed. What this throws is shown in the form. */
  onSubmit: (text: (name: string) => string, form: HTMLFormElement) => Promise<void>;
  /** Makes it a second step, which takes the focus, and offers a way back to the first. */
  onBack?: () => void;
  /** A first step is hidden and not removed, so that it keeps what was typed. */
  hidden?: boolean;
  children: ReactNode;
}

/** Runs one submission at a time, so that a second click cannot pay twice. */
export function Form({ action, onSubmit, onBack, hidden, children }: FormProps) {
  const [busy, setBusy] = useState(false);
  const [problem, setProblem] = useState<Notice>();

  async function submit(form: HTMLFormElement) {
    const data = new FormData(form);
    setBusy(true);
    setProblem(undefined);
    try {
      await onSubmit((name) => String(data.get(name) ?? '').trim(), form);
    } catch (error) {
      setProblem(explainError(error));
    }
    setBusy(false);
  }
  return (
    <form
      method="dialog"
      hidden={hidden}
      autoComplete="off"
      onSubmit={(event) => {
        event.preventDefault();
        if (!busy) void submit(event.currentTarget);
      }}
    >
      {children}
      <div role="alert">{problem && <NoticeView notice={problem} />}</div>
      <button type="submit" className="primary" aria-disabled={busy}>
        {busy ? 'Working…' : action}
      </button>
      {onBack && (
        <button type="button" className="small" ref={takeFocus} disabled={busy} onClick={onBack}>
          Back
        </button>
      )}
    </form>
  );
}
