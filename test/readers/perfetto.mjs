// node perfetto.mjs TRACE SQL...
//
// Loads TRACE into Perfetto's trace processor and prints, as JSON, the rows of each query.
import { readFileSync } from "node:fs";
import { runInThisContext } from "node:vm";

const ENGINE = new URL("installed/perfetto/", import.meta.url);
const METHOD = { append: 1, finish: 2, query: 3 };
const CELL = { integer: 2, double: 3, string: 4 };

function varint(value) {
  return value < 128 ? [value] : [(value & 127) | 128, ...varint(value >>> 7)];
}

const numberField = (number, value) => Buffer.from([...varint(number * 8), ...varint(value)]);
const bytesField = (number, bytes) =>
  Buffer.concat([Buffer.from([...varint(number * 8 + 2), ...varint(bytes.length)]), bytes]);

class Decoder {
  at = 0;

  constructor(bytes) {
    this.bytes = bytes;
  }

  get done() {
    return this.at >= this.bytes.length;
  }

  varint() {
    let value = 0n;
    for (let shift = 0n, more = true; more; shift += 7n) {
      value |= BigInt(this.bytes[this.at] & 127) << shift;
      more = this.bytes[this.at++] > 127;
    }
    return Number(BigInt.asIntN(64, value));
  }

  take(size) {
    return this.bytes.subarray(this.at, (this.at += size));
  }
}

/** Every value of one field in `messages`. */
function field(messages, number) {
  const values = [];
  for (const message of messages) {
    for (const decoder = new Decoder(message); !decoder.done; ) {
      const key = decoder.varint();
      const value = key % 8 === 2 ? decoder.take(decoder.varint()) : decoder.varint();
      if (key >> 3 === number) values.push(value);
    }
  }
  return values;
}

function rowsOf(results) {
  const batches = field(results, 3);
  const [kinds, integers, doubles] = [1, 2, 3].map(
    (number) => new Decoder(Buffer.concat(field(batches, number))),
  );
  const strings = Buffer.concat(field(batches, 5)).toString().split("\0").values();
  const readers = {
    [CELL.integer]: () => integers.varint(),
    [CELL.double]: () => doubles.take(8).readDoubleLE(),
    [CELL.string]: () => strings.next().value,
  };
  const columns = field(results.slice(0, 1), 1);
  const rows = [];
  while (!kinds.done) rows.push(columns.map(() => readers[kinds.varint()]?.() ?? null));
  return rows;
}

/** The engine is written for a web worker: give it the look of one. */
async function startEngine() {
  const wasm = readFileSync(new URL("trace_processor.wasm", ENGINE));
  const source = readFileSync(new URL("engine_bundle.js", ENGINE));
  Object.assign(globalThis, {
    self: globalThis,
    location: { href: "" },
    importScripts() {},
    XMLHttpRequest: class {
      response = wasm;
      open() {}
      send() {}
    },
  });
  runInThisContext(`(function (process, require) {${source}\n})`)();
  await new Promise(setImmediate);

  const replies = [];
  const port = { postMessage: (bytes) => replies.push(bytes) };
  let sequence = 0;
  globalThis.onmessage({ data: port });
  return (method, ...fields) => {
    const request = [numberField(1, sequence++), numberField(2, method), ...fields];
    port.onmessage({ data: bytesField(1, Buffer.concat(request)) });
    return field([Buffer.concat(replies.splice(0))], 1);
  };
}

function checked(results) {
  const error = field(results, 2).join("");
  if (error) throw new Error(error);
  return results;
}

const [trace, ...queries] = process.argv.slice(2);
const call = await startEngine();
const query = (sql) => call(METHOD.query, bytesField(103, bytesField(1, Buffer.from(sql))));

checked(field(call(METHOD.append, bytesField(101, readFileSync(trace))), 201));
call(METHOD.finish);
console.log(JSON.stringify(queries.map((sql) => rowsOf(checked(field(query(sql), 203))))));
