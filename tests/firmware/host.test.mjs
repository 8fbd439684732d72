// The Node.js side of the command's host interface.
import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, readdirSync, readlinkSync } from 'node:fs';
import { test } from 'node:test';
import { host } from '../../firmware/host/host.mjs';

const words = (...list) => Buffer.from(list.map((word) => `${word}\0`).join(''));
const text = ({ bytes }) => Buffer.from(bytes).toString();

function openFiles() {
  const paths = readdirSync('/proc/self/fd').map((name) => `/proc/self/fd/${name}`);
  return paths.filter((path) => existsSync(path)).map((path) => readlinkSync(path));
}

function readAll(id, length) {
  let all = '';
  while (all.length < length) {
    const answer = host.read(id, words(10_000));
    assert.ok(answer.bytes.length, `only "${all}" came`);
    all += text(answer);
  }
  return all;
}

test('a process gets its words unexpanded, and gives its status and both outputs', () => {
  const answer = host.runProcess(0, words('sh', '-c', 'echo "$0"; echo warning >&2; exit 3', '$HOME *'));
  assert.equal(answer.status, 3);
  assert.deepEqual(text(answer).split('\n').sort(), ['', '$HOME *', 'warning']);
});

test('a missing program is named', () => {
  for (const method of [host.runProcess, host.openProcess]) {
    const answer = method(0, words('no-such-program'));
    assert.equal(answer.status, -1);
    assert.match(text(answer), /no-such-program: it is not installed/);
  }
});

test('a channel times out, carries data, and ends', () => {
  const id = host.openProcess(0, words('head', '-c', '5')).status;
  assert.deepEqual(host.read(id, words(10)), { status: 0, bytes: new Uint8Array() });
  host.write(id, Buffer.from('hello'));
  assert.equal(readAll(id, 5), 'hello');
  assert.equal(host.read(id, words(10_000)).status, 1);
  assert.equal(host.close(id, words()).status, 0);
});

test('a serial port is raw in both directions', async () => {
  const echo = 'import os; a, b = os.openpty(); print(os.ttyname(b), flush=True)\nwhile True: os.write(a, os.read(a, 99).upper())';
  const device = spawn('python3', ['-c', echo]);
  try {
    const path = String((await once(device.stdout, 'data'))[0]).trim();
    const opened = host.openSerialPort(115200, words(path));
    assert.ok(opened.status >= 0, text(opened));
    assert.equal(text(host.write(opened.status, Buffer.from('a\r\n\x03\x11\0z'))), '');
    assert.equal(readAll(opened.status, 7), 'A\r\n\x03\x11\0Z');
    host.close(opened.status, words());
    // A port hangs up, which is how a Nano is told to start its boot loader, only when its last descriptor is closed.
    if (process.platform === 'linux') assert.ok(!openFiles().includes(path));
  } finally {
    device.kill();
  }
  assert.match(text(host.openSerialPort(115200, words('/dev/null'))), /not a serial port/);
});
