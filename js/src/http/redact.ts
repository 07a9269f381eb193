const MARK = '[redacted]';
/** A quotation may be cut short, so the start of a secret is hidden from this length on. */
const PREFIX_LENGTH = 8;

/** Returns a function that removes these secrets from a message, even where it quotes only their start. */
export function redactor(secrets: readonly string[]): (message: string) => string {
  return (message) => {
    const hidden = new Uint8Array(message.length);
    for (const secret of secrets) {
      const prefix = secret.slice(0, PREFIX_LENGTH);
      for (let at = message.indexOf(prefix); prefix && at >= 0; at = message.indexOf(prefix, at + 1)) {
        for (let i = 0; i < secret.length && message[at + i] === secret[i]; i++) hidden[at + i] = 1;
      }
    }
    let shown = '';
    for (let at = 0; at < message.length; at++) {
      if (!hidden[at]) shown += message[at];
      else if (!hidden[at - 1]) shown += MARK;
    }
    return shown;
  };
}
