//! The seccomp filter, in classic BPF.

use libc::{BPF_ABS, BPF_JEQ, BPF_JMP, BPF_JSET, BPF_LD, BPF_RET, BPF_W, sock_filter};
use libc::{SECCOMP_RET_ALLOW, SECCOMP_RET_ERRNO, SECCOMP_RET_TRACE};

use super::calls::{self, Call};

/// Offsets in `struct seccomp_data`. That of an argument is of its lower half.
const NUMBER: u32 = 0;
const ARCHITECTURE: u32 = 4;
const THIRD_ARGUMENT: u32 = 32;

fn instruction(code: u32, k: u32, skip_if_true: u8, skip_if_false: u8) -> sock_filter {
    sock_filter { code: code as u16, jt: skip_if_true, jf: skip_if_false, k }
}

pub fn instructions() -> Vec<sock_filter> {
    let load = |offset| instruction(BPF_LD | BPF_W | BPF_ABS, offset, 0, 0);
    let answer = |action| instruction(BPF_RET, action, 0, 0);
    let unless_equal_skip = |value, count| instruction(BPF_JMP | BPF_JEQ, value, 0, count);
    let mut program = vec![
        load(ARCHITECTURE),
        instruction(BPF_JMP | BPF_JEQ, calls::ARCHITECTURE, 1, 0),
        answer(SECCOMP_RET_TRACE),
        load(NUMBER),
        // A ring opens files without any call. Programs take this answer for an old kernel, and use calls instead.
        unless_equal_skip(libc::SYS_io_uring_setup as u32, 1),
        answer(SECCOMP_RET_ERRNO | libc::ENOSYS as u32),
    ];
    for (number, call) in calls::watched() {
        if matches!(call, Call::Map) {
            program.extend([
                unless_equal_skip(number, 4),
                load(THIRD_ARGUMENT),
                instruction(BPF_JMP | BPF_JSET, libc::PROT_EXEC as u32, 1, 0),
                answer(SECCOMP_RET_ALLOW),
            ]);
        } else {
            program.push(unless_equal_skip(number, 1));
        }
        program.push(answer(SECCOMP_RET_TRACE));
    }
    program.push(answer(SECCOMP_RET_ALLOW));
    program
}
