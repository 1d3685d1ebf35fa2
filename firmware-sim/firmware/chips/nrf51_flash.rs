//! The nRF51822's flash controller, as an `embedded-storage` driver.

use core::convert::Infallible;

use motenet_core::embedded_storage::nor_flash::{ErrorType, NorFlash, ReadNorFlash};
use motenet_core::slots::{Flash, Mapped};

use super::register::{Register, registers};

registers!(unsafe {
    NVMC_READY = 0x4001_E400;
    NVMC_MODE = 0x4001_E504;
    NVMC_ERASE_PAGE = 0x4001_E508;
});
const FLASH_BYTES: usize = 256 << 10;

/// The pages that the firmware leaves free, up to `end`.
///
/// # Safety
/// Call it once, with an `end` inside the flash.
pub unsafe fn free_pages(end: usize) -> impl Flash {
    let start = super::free_flash().next_multiple_of(Controller::ERASE_SIZE);
    // SAFETY: the flash is mapped at 0, and these pages lie above the program.
    unsafe { Mapped::new(Controller, start as u32..end as u32, start as *const u8) }
}

struct Controller;

impl Controller {
    const WRITING: u32 = 1;
    const ERASING: u32 = 2;

    fn with_mode(mode: u32, stores: impl Iterator<Item = (Register, u32)>) {
        NVMC_MODE.write(mode);
        NVMC_READY.wait_for(1);
        for (register, value) in stores {
            register.write(value);
            NVMC_READY.wait_for(1);
        }
        NVMC_MODE.write(0);
    }
}

impl ErrorType for Controller {
    type Error = Infallible;
}

impl ReadNorFlash for Controller {
    const READ_SIZE: usize = 4;

    fn read(&mut self, offset: u32, bytes: &mut [u8]) -> Result<(), Infallible> {
        for (word, address) in
            bytes.as_chunks_mut().0.iter_mut().zip((offset as usize..).step_by(4))
        {
            // SAFETY: `Mapped` keeps to its pages of the flash.
            *word = unsafe { Register::new(address) }.read().to_le_bytes();
        }
        Ok(())
    }

    fn capacity(&self) -> usize {
        FLASH_BYTES
    }
}

impl NorFlash for Controller {
    const WRITE_SIZE: usize = 4;
    const ERASE_SIZE: usize = 1024;

    fn erase(&mut self, from: u32, to: u32) -> Result<(), Infallible> {
        let pages = (from..to).step_by(Self::ERASE_SIZE);
        Self::with_mode(Self::ERASING, pages.map(|page| (NVMC_ERASE_PAGE, page)));
        Ok(())
    }

    fn write(&mut self, offset: u32, bytes: &[u8]) -> Result<(), Infallible> {
        // SAFETY: as in `read`.
        let addresses = (offset as usize..).step_by(4).map(|at| unsafe { Register::new(at) });
        let words = bytes.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word));
        Self::with_mode(Self::WRITING, addresses.zip(words));
        Ok(())
    }
}
