// Assignability alone is the wrong test of compatibility. It lets an optional field vanish and a method's
// parameter narrow, and it refuses a new error code. So this walks both types, and asks tsc at the leaves.
import ts from 'typescript';

/** Which way values travel: from the package to a program, the other way, or, for a type that is only named, either. */
const OUT = 'out';
const IN = 'in';
const EITHER = 'either';
const REVERSE = { [OUT]: IN, [IN]: OUT, [EITHER]: EITHER };

const members = (type) => (type.isUnion() ? type.types : [type]);
const isOptional = (symbol) => Boolean(symbol.flags & ts.SymbolFlags.Optional);
const isUndefined = (type) => Boolean(type.flags & ts.TypeFlags.Undefined);
const isObject = (type) => Boolean(type.flags & (ts.TypeFlags.Object | ts.TypeFlags.Intersection));
const isBuiltIn = (type) => type.symbol?.declarations?.[0]?.getSourceFile().fileName.includes('/node_modules/');
/** Whether a type's fields are the package's own. Those of a `Pick` or a `Record` are. */
const hasOwnShape = (type) => isObject(type) && (!isBuiltIn(type) || type.objectFlags & ts.ObjectFlags.Mapped);

/** Each method returns what a program written against `old` would find broken in `now`. */
export class Comparison {
  #checker;
  #compared = new Map();

  constructor(checker) {
    this.#checker = checker;
  }

  modules(old, now, path) {
    const checker = this.#checker;
    const exportsOf = (file) => checker.getExportsOfModule(checker.getSymbolAtLocation(file));
    const target = (symbol) => (symbol.flags & ts.SymbolFlags.Alias ? checker.getAliasedSymbol(symbol) : symbol);
    const declared = (symbol) => checker.getDeclaredTypeOfSymbol(target(symbol));
    const names = new Map(exportsOf(now).map((symbol) => [symbol.name, symbol]));
    // An `export type` is among a module's exports, but not among the fields of its value.
    const values = (file) => checker.getTypeOfSymbol(checker.getSymbolAtLocation(file));
    return [
      ...this.#fields(values(old), values(now), OUT, path),
      ...exportsOf(old).flatMap((symbol) => {
        const at = `${path}.${symbol.name}`;
        if (!names.has(symbol.name)) return [`${at} is gone`];
        const isType = target(symbol).flags & ts.SymbolFlags.Type;
        return isType ? this.#types(declared(symbol), declared(names.get(symbol.name)), EITHER, at) : [];
      }),
    ];
  }

  #types(old, now, flow, path) {
    if (old === now || (old.isTypeParameter() && now.isTypeParameter())) return [];
    const pair = `${old.id} ${now.id} ${flow}`;
    if (!this.#compared.has(pair)) {
      this.#compared.set(pair, []); // A recursive type fits until it is shown not to.
      this.#compared.set(pair, this.#differentTypes(old, now, flow, path));
    }
    return this.#compared.get(pair);
  }

  #differentTypes(old, now, flow, path) {
    const checker = this.#checker;
    if (old.isUnion() || now.isUnion()) return this.#unions(old, now, flow, path);
    if (old.target && old.target === now.target && !hasOwnShape(old)) {
      const given = checker.getTypeArguments(now);
      return checker.getTypeArguments(old).flatMap((argument, i) => this.#types(argument, given[i], flow, path));
    }
    if (hasOwnShape(old) && isObject(now)) {
      return [
        ...this.#fields(old, now, flow, path),
        ...this.#indexes(old, now, flow, path),
        ...this.#overloads(old.getCallSignatures(), now.getCallSignatures(), flow, path),
        ...this.#overloads(old.getConstructSignatures(), now.getConstructSignatures(), flow, path),
      ];
    }
    const accepts = checker.isTypeAssignableTo(old, now);
    const gives = checker.isTypeAssignableTo(now, old) || old.flags & ts.TypeFlags.Void;
    return { [IN]: accepts, [OUT]: gives, [EITHER]: accepts || gives }[flow] ? [] : [this.#change(old, now, path)];
  }

  #unions(old, now, flow, path) {
    const [before, after] = [members(old), members(now)];
    const fits = (was, is) => this.#types(was, is, flow, path).length === 0;
    const mayGo = (was) => flow !== IN && isUndefined(was);
    const mayCome = (is) => flow !== OUT || (is.isStringLiteral() && before.some((was) => was.isStringLiteral()));
    const lost = before.filter((was) => !mayGo(was) && !after.some((is) => fits(was, is)));
    const gained = after.filter((is) => !mayCome(is) && !before.some((was) => fits(was, is)));
    if (lost.length + gained.length === 0) return [];
    const shapes = after.filter(hasOwnShape);
    if (lost.length === 1 && hasOwnShape(lost[0]) && shapes.length === 1)
      return this.#types(lost[0], shapes[0], flow, path);
    return [this.#change(old, now, path)];
  }

  #fields(old, now, flow, path) {
    const checker = this.#checker;
    const byName = (type) => new Map(checker.getPropertiesOfType(type).map((field) => [field.name, field]));
    const [before, after] = [byName(old), byName(now)];
    const wasRequired = (name) => before.has(name) && !isOptional(before.get(name));
    const demanded = [...after.values()].filter(
      (field) => flow === IN && !isOptional(field) && !wasRequired(field.name),
    );
    return [
      ...demanded.map(({ name }) => `${path}.${name} is now required`),
      ...[...before].flatMap(([name, field]) =>
        after.has(name)
          ? this.#types(
              checker.getTypeOfSymbol(field),
              checker.getTypeOfSymbol(after.get(name)),
              flow,
              `${path}.${name}`,
            )
          : [`${path}.${name} is gone`],
      ),
    ];
  }

  #indexes(old, now, flow, path) {
    return this.#checker.getIndexInfosOfType(old).flatMap(({ keyType, type }) => {
      const kept = this.#checker.getIndexInfosOfType(now).find((index) => index.keyType === keyType);
      return kept ? this.#types(type, kept.type, flow, `${path}[]`) : [`${path}[] is gone`];
    });
  }

  #overloads(before, after, flow, path) {
    return before.flatMap((old) => {
      const attempts = after.map((now) => this.#signatures(old, now, flow, path));
      return attempts.find((breaks) => breaks.length === 0) ?? attempts[0] ?? [`${path} can no longer be called`];
    });
  }

  #signatures(old, now, flow, path) {
    const checker = this.#checker;
    const required = ({ parameters }) =>
      parameters.filter(({ valueDeclaration: node }) => !node.dotDotDotToken && !checker.isOptionalParameter(node));
    if (flow === OUT && required(now).length > required(old).length) return [`${path} needs more arguments`];
    return [
      ...old.parameters.flatMap((parameter, i) => {
        const [kept, at] = [now.parameters[i], `${path}(${parameter.name})`];
        if (!kept) return [`${at} is gone`];
        return this.#types(checker.getTypeOfSymbol(parameter), checker.getTypeOfSymbol(kept), REVERSE[flow], at);
      }),
      ...this.#types(old.getReturnType(), now.getReturnType(), flow, `${path}()`),
    ];
  }

  #change(old, now, path) {
    const spell = (type) => this.#checker.typeToString(type, undefined, ts.TypeFormatFlags.InTypeAlias);
    return `${path} was ${spell(old)}, and is ${spell(now)}`;
  }
}
