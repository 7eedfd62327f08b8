FlashSac = None
