/*
 * The libc functions that the library exports, to learn of a call before it happens. Each is a
 * notice and then a jump, so the real function sees the program's own arguments, stack and return
 * address: vfork, variadic functions and RTLD_NEXT work as without us.
 *
 * X(name, notice). Included from assembly and from the linker's version script too.
 */
#ifndef XP_TRAMPOLINES_FORWARDED_H
#define XP_TRAMPOLINES_FORWARDED_H

#define XP_FORWARDED(X)                                                                            \
	X(vfork, before_fork)                                                                      \
	X(_Fork, before_fork)                                                                      \
	X(clone, before_clone)                                                                     \
	X(syscall, before_syscall)                                                                 \
	X(_exit, before_exit)                                                                      \
	X(_Exit, before_exit)                                                                      \
	X(daemon, before_exit)                                                                     \
	X(execl, before_exec)                                                                      \
	X(execle, before_exec)                                                                     \
	X(execlp, before_exec)                                                                     \
	X(execv, before_exec)                                                                      \
	X(execve, before_exec)                                                                     \
	X(execveat, before_exec)                                                                   \
	X(execvp, before_exec)                                                                     \
	X(execvpe, before_exec)                                                                    \
	X(fexecve, before_exec)                                                                    \
	X(setuid, before_losing_access)                                                            \
	X(seteuid, before_losing_access)                                                           \
	X(setreuid, before_losing_access)                                                          \
	X(setresuid, before_losing_access)                                                         \
	X(chroot, before_losing_access)                                                            \
	X(makecontext, before_makecontext)                                                         \
	X(setcontext, before_setcontext)                                                           \
	X(swapcontext, before_swapcontext)                                                         \
	X(sigaltstack, before_sigaltstack)                                                         \
	X(longjmp, before_longjmp)                                                                 \
	X(_longjmp, before_longjmp)                                                                \
	X(siglongjmp, before_longjmp)                                                              \
	X(__longjmp_chk, before_longjmp)                                                           \
	X(_dl_find_object, before_unwinding)                                                       \
	X(__gnu_Unwind_Find_exidx, before_unwinding)                                               \
	X(pthread_setname_np, before_naming_thread)                                                \
	X(prctl, before_prctl)                                                                     \
	X(mprotect, before_mprotect)                                                               \
	X(pipe2, NULL)                                                                             \
	X(dlsym, before_dlsym)

#endif
