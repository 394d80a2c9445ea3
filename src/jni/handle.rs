//! Our objects, as Java holds them.
//!
//! A handle is the address of a slot that is reused but never freed. So a handle that Java uses after deleting it, as
//! can happen when the garbage collector races a call, gives an error and not a crash.

use std::any::TypeId;
use std::collections::VecDeque;
use std::marker::PhantomData;

use parking_lot::{Mutex, RwLock};

use super::env::{Env, Object};
use super::marshal::{Described, FromJava, ToJava};
use super::pointer::{Pointer, PointerClass};
use crate::error::{Error, Result};
use crate::{ensure, invalid};

/// A type that Java can hold.
pub trait JavaOwned: Sized + Send + Sync + 'static {
    type PointerClass: PointerClass;
    const NAME: &'static str;

    fn free_slots() -> &'static Mutex<VecDeque<&'static Slot<Self>>>;
}

/// Lets Java hold a type: `java_owned!(Type as PointerKind, "its name in errors")`.
macro_rules! java_owned {
    ($type:ty as $class:ty, $name:literal) => {
        const _: () = {
            use std::collections::VecDeque;

            use parking_lot::Mutex;
            use $crate::jni::handle::{JavaOwned, Slot};

            impl JavaOwned for $type {
                type PointerClass = $class;
                const NAME: &'static str = $name;

                fn free_slots() -> &'static Mutex<VecDeque<&'static Slot<Self>>> {
                    static FREE: Mutex<VecDeque<&Slot<$type>>> = Mutex::new(VecDeque::new());
                    &FREE
                }
            }
        };
    };
}
pub(super) use java_owned;

#[repr(C)]
pub struct Slot<T> {
    tag: TypeId,
    value: RwLock<Option<T>>,
}

/// `K` is the Java class in the native's signature, where that is not the type's own.
pub struct Handle<T: JavaOwned, K: PointerClass = <T as JavaOwned>::PointerClass>(
    Option<&'static Slot<T>>,
    PhantomData<K>,
);

impl<T: JavaOwned, K: PointerClass> Clone for Handle<T, K> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T: JavaOwned, K: PointerClass> Copy for Handle<T, K> {}

impl<T: JavaOwned, K: PointerClass> Handle<T, K> {
    pub fn new(value: T) -> Self {
        // The oldest first, so that a stale handle stays recognisable for longer.
        let mut free = T::free_slots().lock();
        let reused = free.pop_front();
        free.front().inspect(|&&next| prefetch(next));
        drop(free);
        let slot =
            reused.unwrap_or_else(|| Box::leak(Box::new(Slot { tag: TypeId::of::<T>(), value: RwLock::default() })));
        *slot.value.write() = Some(value);
        Self(Some(slot), PhantomData)
    }

    /// # Safety
    /// `address` must be 0, or that of a handle of any type.
    #[inline]
    pub unsafe fn at(address: u64) -> Result<Self> {
        // SAFETY: every slot starts with its tag, and lives for ever.
        unsafe {
            let is_ours = (address as *const TypeId).as_ref().is_none_or(|tag| *tag == TypeId::of::<T>());
            ensure!(is_ours, "the pointer {address:#x} is not a {}", T::NAME);
            Ok(Self((address as *const Slot<T>).as_ref(), PhantomData))
        }
    }

    pub fn is_null(self) -> bool {
        self.0.is_none()
    }

    #[inline]
    pub fn with<R>(self, body: impl FnOnce(&T) -> Result<R>) -> Result<R> {
        body(self.slot()?.value.read_recursive().as_ref().ok_or_else(Self::deleted)?)
    }

    /// [`Handle::with`] for what cannot fail.
    #[inline]
    pub fn get<R>(self, body: impl FnOnce(&T) -> R) -> Result<R> {
        self.with(|value| Ok(body(value)))
    }

    pub fn update<R>(self, body: impl FnOnce(&mut T) -> Result<R>) -> Result<R> {
        body(self.slot()?.value.write().as_mut().ok_or_else(Self::deleted)?)
    }

    /// [`Handle::update`] for what cannot fail.
    pub fn set<R>(self, body: impl FnOnce(&mut T) -> R) -> Result<R> {
        self.update(|value| Ok(body(value)))
    }

    pub fn delete(self) -> Result<()> {
        let Some(slot) = self.0 else { return Ok(()) };
        let value = slot.value.write().take();
        drop(value.ok_or_else(Self::deleted)?);
        T::free_slots().lock().push_back(slot);
        Ok(())
    }

    fn slot(self) -> Result<&'static Slot<T>> {
        self.0.ok_or_else(|| invalid!("the {} is null: was it closed?", T::NAME))
    }

    fn deleted() -> Error {
        invalid!("the {} has been deleted", T::NAME)
    }
}

/// A slot was last touched by another thread, long ago.
fn prefetch<T>(_slot: &Slot<T>) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 processor has the instruction.
    unsafe {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        _mm_prefetch::<_MM_HINT_T0>(std::ptr::from_ref(&_slot.value).cast());
    }
}

impl<T: JavaOwned, K: PointerClass> Described for Handle<T, K> {
    fn descriptor() -> String {
        Pointer::<K>::descriptor()
    }
}

impl<T: JavaOwned, K: PointerClass> FromJava for Handle<T, K> {
    type Raw = Object;

    #[inline]
    unsafe fn from_java(env: Env, raw: Object) -> Result<Self> {
        // SAFETY: ND4J passes only addresses that we gave it.
        unsafe { Self::at(Pointer::<K>::from_java(env, raw)?.address) }
    }
}

impl<T: JavaOwned, K: PointerClass> ToJava for Handle<T, K> {
    type Raw = Object;
    const FAILED: Object = Object::NULL;

    fn to_java(self, env: Env) -> Result<Object> {
        self.0.map_or(Pointer::<K>::NULL, Pointer::to).to_java(env)
    }
}
