// The window's rules of search, for the SVG and the report: RE2's syntax, and case matters only with a capital.
"use strict";

const POSIX_CLASSES = new Map(Object.entries({
  alnum: "0-9A-Za-z",
  alpha: "A-Za-z",
  ascii: "\\x00-\\x7f",
  blank: "\\t ",
  cntrl: "\\x00-\\x1f\\x7f",
  digit: "0-9",
  graph: "!-~",
  lower: "a-z",
  print: " -~",
  punct: "!-\\/:-@\\[-`\\{-~",
  space: "\\t-\\r ",
  upper: "A-Z",
  word: "\\w",
  xdigit: "0-9A-Fa-f",
}));

// Reads RE2's syntax and writes JavaScript's. Each accepts things that the other refuses or reads otherwise.
class Re2Reader {
  constructor(pattern, folds) {
    this.rest = pattern;
    this.folds = [folds];  // For each open group, whether it ignores case.
    this.pieces = [];
  }

  take(expression) {
    const found = expression.exec(this.rest);
    if (found) this.rest = this.rest.slice(found[0].length);
    return found;
  }

  static literal(code) {
    return `\\u{${code.toString(16)}}`;
  }

  character() {
    let found;
    if ((found = this.take(/^\\x(?:\{([0-9a-fA-F]+)\}|([0-9a-fA-F]{2}))/))) return parseInt(found[1] ?? found[2], 16);
    if ((found = this.take(/^\\(0[0-7]{0,2}|[1-7][0-7]{1,2})/))) return parseInt(found[1], 8);
    if ((found = this.take(/^\\([atnvfr])/))) return [7, 9, 10, 11, 12, 13]["atnvfr".indexOf(found[1])];
    if ((found = this.take(/^\\([^0-9A-Za-z\x80-\uffff])|^([^\\])/u))) return (found[1] ?? found[2]).codePointAt(0);
    throw new SyntaxError("invalid escape sequence");
  }

  // Such as \d or \p{Greek}; undefined if none comes next.
  namedClass() {
    const found = this.take(/^\\[dDsSwW]|^\\([pP])(?:\{(\^?)(\w+)\}|(\w))/);
    if (!found?.[1]) return found?.[0];
    const name = found[3] ?? found[4];
    const isScript = name.length > 2 && name !== "Any";
    return `\\${(found[1] === "P") !== (found[2] === "^") ? "P" : "p"}{${isScript ? "Script=" : ""}${name}}`;
  }

  bracket() {
    const isNegated = this.take(/^\^/);
    const choices = [];
    do {
      if (this.rest === "") throw new SyntaxError("missing ]");
      const posix = this.take(/^\[:(\^?)(\w+):\]/);
      if (posix && !POSIX_CLASSES.has(posix[2])) throw new SyntaxError("invalid character class");
      let choice = posix ? posix[1] + POSIX_CLASSES.get(posix[2]) : this.namedClass();
      if (choice === undefined) {
        choice = Re2Reader.literal(this.character());
        if (this.take(/^-(?=[^\]])/)) choice += `-${Re2Reader.literal(this.character())}`;
      }
      choices.push(`[${choice}]`);
    } while (!this.take(/^\]/));
    const negated = choices.filter((choice) => choice[1] === "^");
    const plain = `[${choices.filter((choice) => choice[1] !== "^").map((choice) => choice.slice(1, -1)).join("")}]`;
    return `(?:(?${isNegated ? "!" : "="}${[plain, ...negated].join("|")})[^])`;
  }

  group() {
    const flags = this.take(/^\?(?=[-imsU])([imsU]*)(?:-([imsU]+))?([:)])/);
    if (!flags && !this.take(/^\?(?::|P<\w+>)/) && this.rest.startsWith("?"))
      throw new SyntaxError("invalid perl operator");
    const folds = flags?.[2]?.includes("i") ? false : flags?.[1].includes("i") || this.folds.at(-1);
    if (flags?.[3] === ")") this.folds.pop();
    else this.pieces.push({text: "(?:"});
    this.folds.push(folds);
  }

  atom(text) {
    this.pieces.push({text, folds: this.folds.at(-1)});
  }

  step() {
    let found;
    if (this.take(/^\(/)) {
      this.group();
    } else if (this.take(/^\)/)) {
      if (this.folds.length === 1) throw new SyntaxError("unexpected )");
      this.folds.pop();
      this.pieces.push({text: ")"});
    } else if ((found = this.take(/^(?:\||[*+?]|\{\d+(?:,\d*)?\})/))) {
      this.pieces.push({text: found[0]});
    } else if ((found = this.take(/^(?:[\^$]|\\[AzbB])/))) {
      this.pieces.push({text: `(?:${{"\\A": "^", "\\z": "$"}[found[0]] ?? found[0]})`});
    } else if ((found = this.take(/^\\Q(.*?)(?:\\E|$)/))) {
      for (const letter of found[1]) this.atom(Re2Reader.literal(letter.codePointAt(0)));
    } else if (this.take(/^(?:\.|\\C)/)) {
      this.pieces.push({text: "."});
    } else {
      this.atom(this.take(/^\[/) ? this.bracket() : this.namedClass() ?? Re2Reader.literal(this.character()));
    }
  }

  expression() {
    while (this.rest !== "") this.step();
    if (this.folds.length > 1) throw new SyntaxError("missing )");
    // Older browsers know only a flag for the whole expression.
    const allFold = this.pieces.every(({folds}) => folds !== false);
    const source = this.pieces.map(({text, folds}) => (folds && !allFold ? `(?i:${text})` : text)).join("");
    return new RegExp(source, allFold ? "iu" : "u");
  }
}

// Gives a test of a name, or throws a SyntaxError. The empty pattern matches nothing.
function nameSearch(pattern) {
  if (pattern === "") return () => false;
  const expression = new Re2Reader(pattern, !/[A-Z]/.test(pattern)).expression();
  return (name) => expression.test(name);
}

// A browser's own message quotes the translated expression, which the user never wrote.
function searchFault(error) {
  return `no regular expression: ${error.message.split(": ").at(-1).toLowerCase()}`;
}
