"""`mote firmware --flash`, on stand-ins: a folder for a drive, a pseudo-terminal for a boot loader, and no probe."""

import contextlib
import os
import re
import select
import shlex
import struct
import subprocess
import termios
import threading

import pytest
from board_support import board_folder, pseudo_terminal, refusal, require, require_compiler, succeed

PROBED = sorted(path.parent.name for path in board_folder("").glob("*/openocd.cfg"))


@pytest.fixture
def flashing(network, tmp_path):
    require_compiler()
    return lambda board, *more: ["firmware", network / "model.onnx", "--board", board, "-o", tmp_path, "--flash", *more]


def make_drive(folder, board_id="RPI-RP2"):
    folder.mkdir(parents=True)
    (folder / "INFO_UF2.TXT").write_text(f"UF2 Bootloader v3.0\nModel: Something\nBoard-ID: {board_id}\n")
    return folder


@pytest.mark.parametrize("place", ["media/someone/RPI-RP2", "run/media/someone/RPI-RP2", "Volumes/RPI-RP2", "mnt/e"])
def test_pico_gets_a_uf2_file(flashing, devices, tmp_path, place):
    drive, other = make_drive(devices / place), make_drive(devices / "media/someone/RP2350", "RP2350")
    assert str(drive) in succeed(*flashing("pico", "--dry-run")) and len(os.listdir(drive)) == 1
    assert "flashed pico" in succeed(*flashing("pico")) and len(os.listdir(other)) == 1
    blocks = list(struct.iter_unpack("<8I476sI", (drive / "firmware.uf2").read_bytes()))
    for number, (*header, _, end) in enumerate(blocks):
        assert header[:3] == [0x0A324655, 0x9E5D5157, 0x2000] and end == 0x0AB16F30
        assert header[3:] == [0x10000000 + 256 * number, 256, number, len(blocks), 0xE48BFF56]
    binary = (tmp_path / "firmware.bin").read_bytes()
    assert b"".join(block[8][:256] for block in blocks) == binary + bytes(-len(binary) % 256)


def test_no_pico_or_two(flashing, devices, tmp_path):
    assert "Hold BOOTSEL" in refusal(*flashing("pico")) and (tmp_path / "firmware.uf2").exists()
    first, second = (make_drive(devices / "media" / name) for name in "ab")
    assert f"--port: {first}, {second}" in refusal(*flashing("pico"))
    assert "is not the drive" in refusal(*flashing("pico", "--port", devices))
    succeed(*flashing("pico", "--port", second))
    assert (second / "firmware.uf2").exists() and not (first / "firmware.uf2").exists()


class Nano:
    """Answers as Arduino's boot loader does, which adds its own size to every address in flash."""

    RESERVED = 0x10000

    def __init__(self, chip="nRF52840-QIAA", running="boot loader", breaks_at=None):
        self.chip, self.running, self.breaks_at = chip, running, breaks_at
        self.flash = bytearray(b"\x55" * 2**20)
        self.buffer = bytearray(0x2000)
        self.source = 0

    def obey(self, letter, numbers, read):
        if letter == "S":
            self.buffer[numbers[0] : sum(numbers)] = read(numbers[1])
        elif letter == "X":
            start = self.RESERVED + numbers[0]
            self.flash[start:] = b"\xff" * (len(self.flash) - start)
        elif letter == "Y" and numbers[1] == 0:
            self.source = numbers[0]
        elif letter == "Y":
            if numbers[0] == self.breaks_at:
                return "?"
            for offset in range(numbers[1]):
                self.flash[self.RESERVED + numbers[0] + offset] &= self.buffer[self.source + offset]
        elif letter == "K":
            self.running = "image"
        version = "Arduino Bootloader (SAM-BA extended) 2.0 [Arduino:IKXYZ]"
        return {"N": "", "V": version, "I": self.chip, "X": "X", "Y": "Y", "S": None, "K": None}[letter]

    def serve(self, controller, device, done):
        def read(count):
            received = b""
            while len(received) < count:
                received += os.read(controller, count - len(received))
            return received

        command = ""
        while (has_input := select.select([controller], [], [], 0.01)[0]) or not done.is_set():
            if self.running == "sketch" and termios.tcgetattr(device)[4] == termios.B1200:
                self.running, command = "boot loader", ""
            command += read(1).decode() if has_input else ""
            if self.running == "boot loader" and command.endswith("#"):
                answer = self.obey(command[0], [int(word, 16) for word in re.findall(r"\w+", command[1:])], read)
                os.write(controller, b"" if answer is None else f"{answer}\n\r\0".encode())
                command = ""

    @contextlib.contextmanager
    def plugged_in(self, devices):
        with pseudo_terminal() as (controller, device, port):
            (devices / "dev/serial/by-id").mkdir(parents=True)
            (devices / "dev/serial/by-id/usb-Arduino_Nano_33_BLE_0123-if00").symlink_to(port)
            (devices / "dev/serial/by-id/usb-FTDI_FT232R-if00-port0").symlink_to(devices / "absent")
            done = threading.Event()
            thread = threading.Thread(target=self.serve, args=(controller, device, done), daemon=True)
            thread.start()
            try:
                yield port
            finally:
                done.set()
                thread.join(5)


@pytest.mark.parametrize("running", ["boot loader", "sketch"])
def test_nano_keeps_its_boot_loader(flashing, devices, tmp_path, running):
    nano = Nano(running=running)
    with nano.plugged_in(devices) as port:
        assert "TX, RX and GND" in succeed(*flashing("nano33ble", *(["--port", port] if running == "sketch" else [])))
    binary = (tmp_path / "firmware.bin").read_bytes()
    assert nano.running == "image"
    assert nano.flash == (b"\x55" * Nano.RESERVED + binary).ljust(2**20, b"\xff")
    # The image was linked for that place, and the other files name nothing below it.
    assert Nano.RESERVED < struct.unpack_from("<I", binary, 4)[0] < Nano.RESERVED + len(binary)
    assert re.match(":02000002100|:020000040001", (tmp_path / "firmware.hex").read_text())


def test_another_chip_is_not_erased(flashing, devices):
    nano = Nano(chip="ATSAMD21G18A")
    with nano.plugged_in(devices):
        assert "ATSAMD21G18A" in refusal(*flashing("nano33ble"))
    assert set(nano.flash) == {0x55}


def test_failed_page_is_reported(flashing, devices):
    nano = Nano(breaks_at=4096)
    with nano.plugged_in(devices):
        assert "incomplete" in refusal(*flashing("nano33ble"))
    assert nano.running == "boot loader"


def test_no_nano_or_a_silent_one(flashing, devices):
    assert "press its button twice" in refusal(*flashing("nano33ble"))
    with Nano(running="image").plugged_in(devices):
        message = refusal(*flashing("nano33ble"))
    assert "no boot loader answers" in message and "press its button twice" in message


def run_without_a_probe(command, *preparations):
    program, *configure, _, flash = shlex.split(command)
    # `init` is where OpenOCD would look for a probe, so it and the commands that need one only say that they ran.
    commands = ("init", "reset", "flash", "load_image", "verify_image")
    stand_ins = "; ".join(f'proc {name} {{args}} {{echo "{name} [lindex $args end]"}}' for name in commands)
    words = [program, "-c", "noinit", *preparations, *configure, "-c", stand_ins, "-c", flash]
    result = subprocess.run(words, capture_output=True, text=True, timeout=60, check=False)
    assert result.returncode == 0, result.stderr
    return result.stderr


@pytest.mark.parametrize("board", PROBED)
def test_openocd_reads_the_configuration(board, network, tmp_path):
    require_compiler()
    require("openocd")
    out = tmp_path / 'a "b" [c] $d'
    report = succeed("firmware", network / "model.onnx", "--board", board, "-o", out, "--flash", "--dry-run")
    assert f"verify_image {out}/firmware.elf" in run_without_a_probe(report.splitlines()[-1])


@pytest.mark.parametrize("board", ["netduinoplus2", "nucleo-f446re", "nucleo-h743zi"])
def test_openocd_after_its_change_of_driver_for_st_link(board, flashing, tmp_path):
    """Later builds give stlink.cfg the driver that 0.12 has in stlink-dap.cfg, and call its transport swd."""
    require("openocd")
    (tmp_path / "later/interface").mkdir(parents=True)
    (tmp_path / "later/interface/stlink.cfg").write_text(
        "source [find interface/stlink-dap.cfg]\nrename {transport select} select\n"
        "proc {transport select} {args} {select {*}[regsub ^swd $args dapdirect_swd]}\n"
    )
    command = succeed(*flashing(board, "--dry-run")).splitlines()[-1]
    assert "verify_image" in run_without_a_probe(command, "-s", tmp_path / "later")


def test_what_openocd_says_is_passed_on(flashing, tmp_path, monkeypatch):
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/openocd").write_text('#!/bin/sh\n[ "$1" = --version ] || { echo "$SAYS"; [ -z "$SAYS" ]; }\n')
    (tmp_path / "bin/openocd").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path / 'bin'}:{os.environ['PATH']}")
    assert "answers on the ST-LINK's serial port" in succeed(*flashing("nucleo-f446re"))
    assert "leave --port out" in refusal(*flashing("nucleo-f446re", "--port", tmp_path))
    monkeypatch.setenv("SAYS", "Error: open failed")
    message = refusal(*flashing("nucleo-f446re"))
    assert "Error: open failed" in message and "Plug in the ST-LINK" in message


def test_board_without_a_programmer(flashing):
    assert "openocd.cfg" in refusal(*flashing("riscv32-virt"))
