//! The way into and out of a loop that needs every register, on any Cortex-M.

/// Pushes `r4` to `r11` and `lr`.
macro_rules! save {
    () => {
        "push {{r4-r7, lr}}\n mov r4, r8\n mov r5, r9\n mov r6, r10\n mov r7, r11\n push {{r4-r7}}"
    };
}

/// Pops them, and returns.
macro_rules! restore {
    () => {
        "pop {{r4-r7}}\n mov r8, r4\n mov r9, r5\n mov r10, r6\n mov r11, r7\n pop {{r4-r7, pc}}"
    };
}

pub(super) use {restore, save};
