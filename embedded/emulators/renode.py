"""Runs images inside Renode, whose IronPython 2 reads this file.

firmware/emulator.cpp describes the messages on standard input; what the UART sends goes to standard output. The
board's board.repl has peripherals called cpu and uart, and a SysTick of 100 MHz, so that a tick is an instruction.
"""

from Antmicro.Renode.Core import EmulationManager, Machine
from Antmicro.Renode.PlatformDescription.UserInterface import PlatformDescriptionMachineExtensions as Platforms
from Antmicro.Renode.Time import TimeInterval
from System import Action, BitConverter, Byte, Console, Environment
from System.IO import BinaryReader
from System.Text import Encoding

HEADER_BYTES = 5
emulation = EmulationManager.Instance.CurrentEmulation
machine = Machine()


def build(folder):  # type: (str) -> None
    emulation.AddMachine(machine)
    # The monitor runs a platform's `init` commands, on its own current machine.
    globals()["monitor"].Machine = machine
    Platforms.LoadPlatformDescription(machine, folder + "/board.repl")
    machine["sysbus.uart"].CharReceived += Action[Byte](Console.OpenStandardOutput().WriteByte)
    machine["sysbus.cpu"].PerformanceInMips = 100
    emulation.MasterTimeSource.AdvanceImmediately = True
    emulation.MasterTimeSource.Quantum = TimeInterval.FromMicroseconds(1000)


def load(origin, image):  # type: (int, bytes) -> None
    machine.Reset()
    machine.SystemBus.WriteBytes(image, origin)
    machine["sysbus.cpu"].ClearTranslationCache()
    machine["sysbus.cpu"].VectorTableOffset = origin


def serve():  # type: () -> None
    messages = BinaryReader(Console.OpenStandardInput())
    while True:
        header = messages.ReadBytes(HEADER_BYTES)
        if len(header) < HEADER_BYTES:
            return
        kind, body = chr(header[0]), messages.ReadBytes(BitConverter.ToInt32(header, 1))
        # The UARTs' queues are not made for two threads.
        emulation.PauseAll()
        if kind == "B":
            build(Encoding.UTF8.GetString(body))
        elif kind == "I":
            load(BitConverter.ToUInt32(body, 0), body[4:])
        elif kind == "D":
            receive = machine["sysbus.uart"].WriteChar
            for byte in body:
                receive(byte)
        if kind in "ID":
            emulation.StartAll()


try:
    serve()
except Exception as error:
    # Renode would tell its monitor, which nobody sees.
    Console.Error.WriteLine("Renode: " + str(error))
Environment.Exit(0)
