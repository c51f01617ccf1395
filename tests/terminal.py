"""Ctrl-C as a terminal sends it: to a program and to all that it has started."""

import os
import signal
import subprocess
import sys

_PRESS = """
import ctypes, signal, sys
signal.signal(signal.SIGINT, signal.SIG_IGN)
windows = ctypes.windll.kernel32
windows.FreeConsole()
assert windows.AttachConsole(int(sys.argv[1])), ctypes.WinError()
assert windows.GenerateConsoleCtrlEvent(signal.CTRL_C_EVENT, 0), ctypes.WinError()
"""

# OWN has the options of `Popen` that give a program a terminal of its own.
if sys.platform == "win32":
    OWN = {"creationflags": subprocess.CREATE_NO_WINDOW}

    def press_ctrl_c(process):
        subprocess.run([sys.executable, "-c", _PRESS, str(process.pid)], check=True)

else:
    OWN = {
        "start_new_session": True,
        # A shell's background job would otherwise pass on that it ignores the signal.
        "preexec_fn": lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    }

    def press_ctrl_c(process):
        os.killpg(process.pid, signal.SIGINT)
