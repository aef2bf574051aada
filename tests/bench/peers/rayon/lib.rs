//! rayon behind shapes/forks.h, so that it runs the same shapes and kernels as everyone else.
//! Arguments cross threads as integers, because raw pointers are not `Send`.
use rayon::prelude::*;
use std::os::raw::{c_char, c_int, c_long};

type Work = extern "C" fn(usize) -> c_int;
type Range = extern "C" fn(usize, usize, usize) -> c_int;
type Sum = extern "C" fn(usize, usize, usize) -> f64;
type Compare = extern "C" fn(usize, usize, usize) -> c_int;

extern "C" {
    fn bench_workers() -> c_int;
    fn bench_option(key: *const c_char) -> usize;
}

#[no_mangle]
pub extern "C" fn forks_open() {
    rayon::ThreadPoolBuilder::new()
        .num_threads(unsafe { bench_workers() } as usize)
        .stack_size(8 << 20)
        .build_global()
        .unwrap();
}

#[no_mangle]
pub extern "C" fn forks_close() {}

#[no_mangle]
pub extern "C" fn fork_enter(work: Work, arg: usize) {
    rayon::scope(|_| work(arg));
}

#[no_mangle]
pub extern "C" fn fork_join(a: Work, a_arg: usize, b: Work, b_arg: usize) {
    rayon::join(|| a(a_arg), || b(b_arg));
}

#[no_mangle]
pub extern "C" fn fork_spawn(work: Work) -> bool {
    rayon::spawn(move || {
        work(0);
    });
    true
}

#[no_mangle]
pub extern "C" fn fork_scope(work: Work, count: usize) {
    rayon::scope(|scope| {
        for _ in 0..count {
            scope.spawn(move |_| {
                work(0);
            });
        }
    });
}

fn fib(n: c_int) -> c_long {
    if n < 2 {
        return n.into();
    }
    let (a, b) = rayon::join(|| fib(n - 1), || fib(n - 2));
    a + b
}

#[no_mangle]
pub extern "C" fn fork_fib(n: c_int) -> c_long {
    fib(n)
}

fn queens(all: u32, columns: u32, left: u32, right: u32, candidates: u32) -> c_long {
    if candidates == 0 {
        return (columns == all).into();
    }
    let square = candidates & candidates.wrapping_neg();
    let place = || {
        let (columns, left, right) = (
            columns | square,
            (left | square) << 1,
            (right | square) >> 1,
        );
        queens(all, columns, left, right, all & !(columns | left | right))
    };
    let skip = || queens(all, columns, left, right, candidates ^ square);
    let (a, b) = rayon::join(place, skip);
    a + b
}

#[no_mangle]
pub extern "C" fn fork_queens(size: c_int) -> c_long {
    let all = (1 << size) - 1;
    queens(all, 0, 0, 0, all)
}

/// The ranges that rayon's own adaptive splitting chooses.
fn parts(count: usize) -> impl ParallelIterator<Item = (usize, usize)> {
    rayon::iter::split((0, count), |(begin, end)| match (end - begin) / 2 {
        0 => ((begin, end), None),
        half => ((begin, begin + half), Some((begin + half, end))),
    })
}

#[no_mangle]
pub extern "C" fn parallel_for(count: usize, body: Range, arg: usize) {
    parts(count).for_each(|(begin, end)| {
        body(begin, end, arg);
    });
}

#[no_mangle]
pub extern "C" fn parallel_sum(values: usize, count: usize, sum: Sum) -> f64 {
    parts(count)
        .map(|(begin, end)| sum(values, begin, end))
        .sum()
}

unsafe fn sort_as<T: Send>(base: usize, count: usize, compare: Compare) {
    let elements = std::slice::from_raw_parts_mut(base as *mut T, count);
    let order = |a: &T, b: &T| compare(a as *const T as usize, b as *const T as usize, 0).cmp(&0);
    if bench_option(b"unstable\0".as_ptr().cast()) != 0 {
        elements.par_sort_unstable_by(order)
    } else {
        elements.par_sort_by(order)
    }
}

#[no_mangle]
pub unsafe extern "C" fn parallel_sort(base: usize, count: usize, size: usize, compare: Compare) {
    if size == std::mem::size_of::<c_long>() {
        sort_as::<c_long>(base, count, compare)
    } else {
        sort_as::<[u8; 100]>(base, count, compare)
    }
}
