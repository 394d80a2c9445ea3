//! Our objects, as Java holds them.
//!
//! A handle is a key into a table, in the `address` of a JavaCPP pointer. One that Java uses after deleting it, as can
//! happen when the garbage collector races a call, gives an error, and never reaches another object.

use std::marker::PhantomData;

use super::env::{Env, Object};
use super::marshal::{Described, FromJava, ToJava};
use super::pointer::{Pointer, PointerClass};
use super::slots::{Held, Miss, Slots};
use crate::error::{Error, Result};
use crate::invalid;

/// A type that Java can hold.
pub trait JavaOwned: Sized + Send + Sync + 'static {
    type PointerClass: PointerClass;
    const NAME: &'static str;

    fn table() -> &'static Slots<Self>;
}

/// Lets Java hold a type: `java_owned!(Type as PointerClass, "its name in errors")`.
macro_rules! java_owned {
    ($type:ty as $class:ty, $name:literal) => {
        impl $crate::jni::handle::JavaOwned for $type {
            type PointerClass = $class;
            const NAME: &'static str = $name;

            fn table() -> &'static $crate::jni::slots::Slots<Self> {
                static TABLE: $crate::jni::slots::Slots<$type> = $crate::jni::slots::Slots::new();
                &TABLE
            }
        }
    };
}
pub(super) use java_owned;

/// `K` is the Java class in the native's signature, where that is not the type's own.
pub struct Handle<T: JavaOwned, K: PointerClass = <T as JavaOwned>::PointerClass> {
    key: u64,
    types: PhantomData<(T, K)>,
}

impl<T: JavaOwned, K: PointerClass> Clone for Handle<T, K> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T: JavaOwned, K: PointerClass> Copy for Handle<T, K> {}

impl<T: JavaOwned, K: PointerClass> Handle<T, K> {
    pub fn new(value: T) -> Self {
        Self::at(T::table().insert(value))
    }

    /// Any number will do: it is checked on each use. 0 is the null handle.
    pub fn at(key: u64) -> Self {
        Self { key, types: PhantomData }
    }

    pub fn key(self) -> u64 {
        self.key
    }

    pub fn is_null(self) -> bool {
        self.key == 0
    }

    #[inline]
    pub fn with<R>(self, body: impl FnOnce(&T) -> Result<R>) -> Result<R> {
        T::table().read(self.key, body).unwrap_or_else(|miss| Err(self.explain(miss)))
    }

    /// For holding several at once.
    #[inline]
    pub fn hold(self) -> Result<Held<'static, T>> {
        T::table().hold(self.key).map_err(|miss| self.explain(miss))
    }

    /// [`Handle::with`] for what cannot fail.
    #[inline]
    pub fn get<R>(self, body: impl FnOnce(&T) -> R) -> Result<R> {
        self.with(|value| Ok(body(value)))
    }

    pub fn update<R>(self, body: impl FnOnce(&mut T) -> Result<R>) -> Result<R> {
        T::table().write(self.key, body).unwrap_or_else(|miss| Err(self.explain(miss)))
    }

    /// [`Handle::update`] for what cannot fail.
    pub fn set<R>(self, body: impl FnOnce(&mut T) -> R) -> Result<R> {
        self.update(|value| Ok(body(value)))
    }

    pub fn delete(self) -> Result<()> {
        if self.is_null() {
            return Ok(());
        }
        T::table().remove(self.key).map(drop).map_err(|miss| self.explain(miss))
    }

    #[cold]
    fn explain(self, miss: Miss) -> Error {
        match miss {
            _ if self.is_null() => invalid!("the {} is null: was it closed?", T::NAME),
            Miss::Removed => invalid!("the {} has been deleted", T::NAME),
            Miss::Foreign => invalid!("the pointer {:#x} is not a {}", self.key, T::NAME),
        }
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
        // SAFETY: passed on to the caller.
        unsafe { Pointer::<K>::from_java(env, raw) }.map(|pointer| Self::at(pointer.address))
    }
}

impl<T: JavaOwned, K: PointerClass> ToJava for Handle<T, K> {
    type Raw = Object;
    const FAILED: Object = Object::NULL;

    fn to_java(self, env: Env) -> Result<Object> {
        Pointer::<K>::at(self.key).to_java(env)
    }
}
