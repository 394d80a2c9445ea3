//! JavaCPP's pointers: objects with an `address` and a `position`.

use std::marker::PhantomData;
use std::slice;
use std::sync::OnceLock;

use jni::objects::JFieldID;
use jni::{jni_sig, jni_str};

use super::env::{Class, Env, Object};
use super::jvm;
use super::marshal::{Described, FromJava, ToJava};
use crate::device::Address;
use crate::error::{Error, Result};
use crate::{ensure, invalid};

/// In a class's name, this stands for the package of `Nd4jCuda`, which moved in 1.0.0-M2.
pub const BINDINGS: &str = "@";

/// A subclass of JavaCPP's `Pointer`.
pub trait PointerClass: 'static {
    const CLASS: &'static str;
    /// What `position` counts. It is `()` for an opaque class, whose position is ignored.
    type Element: Copy;

    fn class() -> &'static OnceLock<Class>;
}

/// Declares pointer classes: `Name = "its/java/Name", element type;`.
macro_rules! pointer_classes {
    ($($name:ident = $class:literal, $element:ty;)*) => {$(
        pub enum $name {}

        impl $crate::jni::pointer::PointerClass for $name {
            const CLASS: &'static str = $class;
            type Element = $element;

            fn class() -> &'static std::sync::OnceLock<$crate::jni::env::Class> {
                static CLASS: std::sync::OnceLock<$crate::jni::env::Class> = std::sync::OnceLock::new();
                &CLASS
            }
        }
    )*};
}
pub(super) use pointer_classes;

pointer_classes! {
    Void = "org/bytedeco/javacpp/Pointer", u8;
    Bools = "org/bytedeco/javacpp/BooleanPointer", u8;
    Ints = "org/bytedeco/javacpp/IntPointer", i32;
    Longs = "org/bytedeco/javacpp/LongPointer", i64;
    Floats = "org/bytedeco/javacpp/FloatPointer", f32;
    Doubles = "org/bytedeco/javacpp/DoublePointer", f64;
    Pointers = "org/bytedeco/javacpp/PointerPointer", Address;
}

/// Those of JavaCPP's `Pointer`. Each is a `long`.
pub struct Fields {
    address: JFieldID,
    pub position: JFieldID,
    pub limit: JFieldID,
}

static FIELDS: OnceLock<Fields> = OnceLock::new();
static PACKAGE: OnceLock<&str> = OnceLock::new();

/// Looks up what every pointer needs.
pub fn prepare(env: Env) -> Result<()> {
    let class = class_of::<Void>(env)?;
    let field = |name| env.checked(|env| env.get_field_id(class, name, jni_sig!("J")));
    let fields = Fields {
        address: field(jni_str!("address"))?,
        position: field(jni_str!("position"))?,
        limit: field(jni_str!("limit"))?,
    };
    FIELDS.get_or_init(|| fields);
    Ok(())
}

/// Says what [`BINDINGS`] stands for in the results of natives. The first call decides.
pub fn set_bindings_package(package: &'static str) {
    PACKAGE.get_or_init(|| package);
}

pub fn fields() -> Result<&'static Fields> {
    FIELDS.get().ok_or_else(|| Error::Internal("a native ran before JNI_OnLoad".into()))
}

fn class_of<K: PointerClass>(env: Env) -> Result<&'static Class> {
    if let Some(class) = K::class().get() {
        return Ok(class);
    }
    // Not under the cell's lock: initialising a class can call natives, on this thread and on others.
    let name = K::CLASS.replace(BINDINGS, PACKAGE.get().unwrap_or(&""));
    let class = env.checked(|env| jvm::class(env, &name))?;
    Ok(K::class().get_or_init(|| class))
}

/// An address, with the position added. Java's null and address 0 are the same.
pub struct Pointer<K: PointerClass = Void> {
    pub address: Address,
    class: PhantomData<K>,
}

impl<K: PointerClass> Pointer<K> {
    pub const NULL: Self = Self::at(0);

    pub const fn at(address: Address) -> Self {
        Self { address, class: PhantomData }
    }

    /// For memory that lives for ever.
    pub fn to<T: ?Sized>(target: &'static T) -> Self {
        Self::at(std::ptr::from_ref(target).cast::<u8>() as Address)
    }

    /// # Safety
    /// The address must be null or hold `length` elements in host memory.
    pub unsafe fn slice(&self, length: i64) -> Result<&[K::Element]> {
        let length = usize::try_from(length).map_err(|_| invalid!("a list cannot have length {length}"))?;
        if length == 0 {
            return Ok(&[]);
        }
        ensure!(self.address != 0, "a list of {length} values is at a null address");
        ensure!(self.address.is_multiple_of(align_of::<K::Element>() as u64), "a list is at a misaligned address");
        // SAFETY: it is aligned and not null, and the caller vouches for its length.
        Ok(unsafe { slice::from_raw_parts(self.address as *const K::Element, length) })
    }
}

impl<K: PointerClass> Pointer<K> {
    /// For a pointer that Java passes for one result.
    pub fn set(&self, value: K::Element) -> Result<()> {
        ensure!(self.address != 0, "the pointer for a result is null");
        // SAFETY: Java made it to hold an element, in host memory.
        unsafe { (self.address as *mut K::Element).write_unaligned(value) };
        Ok(())
    }
}

impl<K: PointerClass> Described for Pointer<K> {
    fn descriptor() -> String {
        format!("L{};", K::CLASS)
    }
}

impl<K: PointerClass> FromJava for Pointer<K> {
    type Raw = Object;

    #[inline]
    unsafe fn from_java(env: Env, object: Object) -> Result<Self> {
        if object.is_null() {
            return Ok(Self::NULL);
        }
        let (fields, size) = (fields()?, size_of::<K::Element>() as i64);
        // SAFETY: the descriptor makes it a `Pointer`, which has both fields.
        let address = unsafe {
            let shift = if size == 0 { 0 } else { env.get_long(object, fields.position).wrapping_mul(size) };
            env.get_long(object, fields.address).wrapping_add(shift)
        };
        Ok(Self::at(address as Address))
    }
}

impl<K: PointerClass> ToJava for Pointer<K> {
    type Raw = Object;
    const FAILED: Object = Object::NULL;

    /// Like JavaCPP's own results, the object has no capacity and no deallocator.
    #[inline]
    fn to_java(self, env: Env) -> Result<Object> {
        if self.address == 0 {
            return Ok(Object::NULL);
        }
        let object = env.allocate(class_of::<K>(env)?)?;
        // SAFETY: every kind is a subclass of `Pointer`.
        unsafe { env.set_long(object, fields()?.address, self.address as i64) };
        Ok(object)
    }
}

/// A pointer argument that is not even read.
pub struct Unused<K: PointerClass = Void>(PhantomData<K>);

impl<K: PointerClass> Described for Unused<K> {
    fn descriptor() -> String {
        Pointer::<K>::descriptor()
    }
}

impl<K: PointerClass> FromJava for Unused<K> {
    type Raw = Object;

    unsafe fn from_java(_: Env, _: Object) -> Result<Self> {
        Ok(Self(PhantomData))
    }
}

/// A pointer as an object, which can be made to point elsewhere.
pub struct PointerObject<K: PointerClass>(Env, Object, PhantomData<K>);

impl<K: PointerClass> PointerObject<K> {
    pub fn address(&self) -> Result<Address> {
        // SAFETY: every kind is a subclass of `Pointer`.
        Ok(unsafe { Pointer::<K>::from_java(self.0, self.1) }?.address)
    }

    pub fn point_to<T: ?Sized>(&self, target: &'static T) -> Result<()> {
        ensure!(!self.1.is_null(), "the pointer for a result is null");
        // SAFETY: every kind is a subclass of `Pointer`.
        unsafe { self.0.set_long(self.1, fields()?.address, Pointer::<K>::to(target).address as i64) };
        Ok(())
    }
}

impl<K: PointerClass> Described for PointerObject<K> {
    fn descriptor() -> String {
        Pointer::<K>::descriptor()
    }
}

impl<K: PointerClass> FromJava for PointerObject<K> {
    type Raw = Object;

    unsafe fn from_java(env: Env, object: Object) -> Result<Self> {
        Ok(Self(env, object, PhantomData))
    }
}

/// Java's `this`, which the descriptor leaves out. A native may use it only if it is a method of the class `K`.
pub struct Receiver<K: PointerClass = Void>(pub PointerObject<K>);

impl<K: PointerClass> Described for Receiver<K> {
    fn descriptor() -> String {
        String::new()
    }
}

impl<K: PointerClass> FromJava for Receiver<K> {
    type Raw = Object;

    #[inline]
    unsafe fn from_java(env: Env, object: Object) -> Result<Self> {
        Ok(Self(PointerObject(env, object, PhantomData)))
    }
}
